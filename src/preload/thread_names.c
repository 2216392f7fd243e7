/* A thread may be gone before pmprof could read its name from /proc. */
#include "preload/wrapper.h"

#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>

enum { LONGEST_NAME = 15, PRCTL_ARGUMENTS = 4 };

static int (*next_setname)(pthread_t thread, const char *name);
static int (*next_prctl)(int option, ...);

void pm_thread_names_bind(void)
{
    next_setname = pm_objects_lookup_next("pthread_setname_np", NULL);
    next_prctl = pm_objects_lookup_next("prctl", NULL);
}

static void leave_named(bool has_name, pthread_t thread, const char *name)
{
    if (has_name) {
        pm_send_data(name, strnlen(name, LONGEST_NAME));
        pm_send(PM_SLOT_NAME, 0, PM_WORDS((uintptr_t)thread));
    }
    pm_leave();
}

/* Before glibc 2.34 it is in libpthread, which may be loaded later. */
PM_EXPORT int pthread_setname_np(pthread_t target_thread, const char *name)
{
    bool has_entered = pm_enter();
    if (!next_setname)
        pm_thread_names_bind();
    int failure = next_setname(target_thread, name);
    if (has_entered)
        leave_named(failure == 0, target_thread, name);
    return failure;
}

PM_EXPORT int prctl(int option, ...)
{
    unsigned long values[PRCTL_ARGUMENTS];
    va_list rest;
    va_start(rest, option);
    for (int i = 0; i < PRCTL_ARGUMENTS; i++)
        values[i] = va_arg(rest, unsigned long);
    va_end(rest);
    bool has_entered = pm_enter();
    int result = next_prctl(option, values[0], values[1], values[2], values[3]);
    if (has_entered)
        leave_named(option == PR_SET_NAME && result == 0, pthread_self(), (const char *)values[0]);
    return result;
}
