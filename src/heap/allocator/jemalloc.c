#include "heap/allocator/jemalloc.h"

#include "base/error.h"
#include "heap/allocator/allocator.h"

#include <errno.h>
#include <string.h>

/* mallctl(name, old, old_size, new, new_size) */
enum { NAME, OLD, OLD_SIZE, NEW, NEW_SIZE };

static PmCall *add_control(PmCalls *calls, const char *name)
{
    PmCall *call = &calls->call[calls->count++];
    call->argument[NAME] = pm_calls_add_data(calls, name, strlen(name) + 1);
    return call;
}

/* Returns the value's handle. */
static guint64 add_read(PmCalls *calls, const char *name, gsize size)
{
    PmCall *call = add_control(calls, name);
    call->argument[OLD_SIZE] = pm_calls_add_data(calls, &size, sizeof size);
    return call->argument[OLD] = pm_calls_add_data(calls, &(guint64){0}, sizeof(guint64));
}

static void add_write(PmCalls *calls, const char *name, guint64 word)
{
    PmCall *call = add_control(calls, name);
    call->argument[NEW] = pm_calls_add_data(calls, &word, sizeof word);
    call->argument[NEW_SIZE] = sizeof word;
}

static gboolean run(PmCaller *caller, PmSpace *space, PmCalls *calls, GError **error)
{
    guint64 mallctl =
        pm_allocator_function(space, &pm_jemalloc_allocator, pm_jemalloc_allocator.symbols);
    if (mallctl == 0)
        return pm_fail(error, PM_ERROR_NOT_FOUND, "it has no symbol for jemalloc's mallctl");
    for (guint i = 0; i < calls->count; i++)
        calls->call[i].function = mallctl;
    PmCalls made = *calls;
    if (!caller->run(caller, &made, error))
        return FALSE;
    for (guint i = 0; i < calls->count; i++) {
        const char *name = pm_calls_data(calls, calls->call[i].argument[NAME]);
        int result = made.call[i].result;
        if (result == ENOENT)
            return pm_fail(error, PM_ERROR_NOT_FOUND,
                           "its jemalloc was built or started without %s", name);
        if (result != 0)
            return pm_fail(error, PM_ERROR_FAILED, "jemalloc refused %s: %s", name,
                           result == EFAULT ? "it could not carry that out" : g_strerror(result));
    }
    *calls = made;
    return TRUE;
}

gboolean pm_jemalloc_read(PmCaller *caller, PmSpace *space, const char *name, void *value,
                          gsize size, GError **error)
{
    PmCalls calls = {0};
    guint64 handle = add_read(&calls, name, size);
    if (!run(caller, space, &calls, error))
        return FALSE;
    memcpy(value, pm_calls_data(&calls, handle), size);
    return TRUE;
}

gboolean pm_jemalloc_write_text(PmCaller *caller, PmSpace *space, const char *name,
                                const char *text, GError **error)
{
    if (strlen(text) >= PATH_MAX)
        return pm_fail(error, PM_ERROR_LIMIT, "the text for %s is longer than a path can be", name);
    PmCalls calls = {0};
    add_write(&calls, name, pm_calls_add_data(&calls, text, strlen(text) + 1));
    return run(caller, space, &calls, error);
}

static gboolean read_totals(PmCaller *caller, PmSpace *space, PmAllocatorTotals *totals,
                            GError **error)
{
    PmCalls calls = {0};
    add_write(&calls, "epoch", 1); /* the statistics are as of the last such write */
    guint64 in_use = add_read(&calls, "stats.allocated", sizeof(gsize));
    guint64 held = add_read(&calls, "stats.mapped", sizeof(gsize));
    if (!run(caller, space, &calls, error))
        return FALSE;
    totals->in_use = *(const guint64 *)pm_calls_data(&calls, in_use);
    totals->held = *(const guint64 *)pm_calls_data(&calls, held);
    return TRUE;
}

const PmAllocator pm_jemalloc_allocator = {"jemalloc",
                                           "libjemalloc",
                                           {"mallctl", "je_mallctl", "_rjem_mallctl"},
                                           .read_by_calls = read_totals,
                                           .has_dumps = TRUE};
