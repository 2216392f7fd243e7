#include "preload/wrapper.h"

#include "preload/redirect.h"

#include <errno.h>
#include <unistd.h>

static const struct r_debug no_loader;
const struct r_debug *pm_loader = &no_loader;

static bool is_bound, is_open;
static PmObject allocator;

/* A program that names _r_debug has a copy, which is not kept up to date. */
static void find_loader(void)
{
    pm_loader = pm_objects_lookup_next("_r_debug", NULL) ?: &no_loader;
}

/* The first call comes before there is a second thread, since starting one allocates. */
static void start(char **environment)
{
    if (!is_bound) {
        is_bound = true;
        pm_objects_init();
        pm_malloc_bind(&allocator);
        pm_mmap_bind(&allocator);
        pm_thread_names_bind();
        pm_exec_bind();
    }
    if (is_open || !environment)
        return;
    is_open = true;
    if (!pm_session_open(environment))
        return;
    find_loader();
    pm_is_single_threaded = pm_objects_lookup("__libc_single_threaded") ?: "";
    pm_malloc_redirect(&allocator);
    pm_extensions_redirect(&allocator);
    pm_redirect_bound_references(&allocator);
}

bool pm_enter_first(void)
{
    int before = errno;
    start(environ);
    bool has_joined = pm_session_join();
    pm_thread.is_busy = is_open;
    errno = before;
    return has_joined;
}

/* The loader runs this before any other, when `environ` is not yet set. musl passes nothing. */
__attribute__((constructor)) static void begin(int count __attribute__((unused)),
                                               char **arguments __attribute__((unused)),
                                               char **environment)
{
    if (pm_thread.is_busy)
        return;
    int before = errno;
    pm_thread.is_busy = true;
    start(environ ?: environment);
    pm_thread.is_busy = false;
    errno = before;
    if (pm_enter())
        pm_leave();
}

__attribute__((destructor)) static void end(void)
{
    if (!pm_enter())
        return;
    pm_send(PM_SLOT_EXIT, 0, PM_WORDS(0));
    pm_leave();
}

PmShadow pm_note_resizing(const void *block)
{
    PmShadow shadow = pm_sample_bytes != 0 ? pm_shadow_take(block) : (PmShadow){0, PM_SHADOW_SENT};
    if (shadow.mark & PM_SHADOW_SENT)
        pm_send(PM_SLOT_RESIZING, 0, PM_WORDS(~(uintptr_t)block));
    return shadow;
}

void *pm_leave_resized(const void *before, PmShadow shadow, void *after, size_t size,
                       PmCallSite site)
{
    if (!after && size != 0) {
        if (pm_sample_bytes != 0 && shadow.mark != 0)
            pm_shadow_put(*pm_shadow_leaf(before), before, shadow);
        if (shadow.mark & PM_SHADOW_SENT)
            pm_send(PM_SLOT_KEEP, 0, PM_WORDS(0));
    } else if (pm_sample_bytes != 0) {
        pm_sampling_release(before, shadow);
    } else if (!after) {
        pm_send(PM_SLOT_RELEASE, 0, PM_WORDS(~(uintptr_t)before));
    }
    return pm_leave_with(after, size, site);
}
