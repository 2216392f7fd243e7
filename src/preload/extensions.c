/* What jemalloc and tcmalloc define besides malloc: C++'s operators, and jemalloc's own family. */
#include "preload/malloc.h"
#include "preload/redirect.h"
#include "preload/wrapper.h"

#include <stdlib.h>

typedef void *Operator(size_t size, size_t second, size_t third);

static struct {
    Operator *plain, *nothrow, *aligned, *aligned_nothrow;
    void *(*mallocx)(size_t size, int flags);
    void *(*rallocx)(void *block, size_t size, int flags);
    size_t (*xallocx)(void *block, size_t size, size_t extra, int flags);
    void (*dallocx)(void *block, int flags);
    void (*sdallocx)(void *block, size_t size, int flags);
} next;

/*
 * The operator itself is called only when memory is short. It runs the program's handler, or
 * throws, and neither may happen between entering and leaving.
 */
static void *allocate(Operator *original, size_t size, size_t alignment, size_t second,
                      size_t third, PmCallSite site)
{
    if (!pm_enter())
        return original(size, second, third);
    void *block = alignment > 0 ? pm_next.memalign(alignment, size) : pm_next.malloc(size);
    if (block)
        return pm_leave_with(block, size, site);
    pm_leave();
    block = original(size, second, third);
    return pm_enter() ? pm_leave_with(block, size, site) : block;
}

static void *new_plain(size_t size)
{
    return allocate(next.plain, size, 0, 0, 0, PM_CALL_SITE);
}

static void *new_nothrow(size_t size, size_t tag)
{
    return allocate(next.nothrow, size, 0, tag, 0, PM_CALL_SITE);
}

static void *new_aligned(size_t size, size_t alignment)
{
    return allocate(next.aligned, size, alignment, alignment, 0, PM_CALL_SITE);
}

static void *new_aligned_nothrow(size_t size, size_t alignment, size_t tag)
{
    return allocate(next.aligned_nothrow, size, alignment, alignment, tag, PM_CALL_SITE);
}

static void *wrap_mallocx(size_t size, int flags)
{
    return pm_enter() ? pm_leave_with(next.mallocx(size, flags), size, PM_CALL_SITE)
                      : next.mallocx(size, flags);
}

static void *wrap_rallocx(void *block, size_t size, int flags)
{
    if (!pm_enter())
        return next.rallocx(block, size, flags);
    PmShadow shadow = pm_note_resizing(block);
    return pm_leave_resized(block, shadow, next.rallocx(block, size, flags), size, PM_CALL_SITE);
}

/* It returns the size that the block has afterwards, which is less than `size` if it failed. */
static size_t wrap_xallocx(void *block, size_t size, size_t extra, int flags)
{
    if (!pm_enter())
        return next.xallocx(block, size, extra, flags);
    PmShadow shadow = pm_note_resizing(block);
    size_t usable = next.xallocx(block, size, extra, flags);
    pm_leave_resized(block, shadow, usable >= size ? block : NULL,
                     usable >= size && usable - size < extra ? usable : size + extra, PM_CALL_SITE);
    return usable;
}

static void note_release(const void *block)
{
    if (!block || !pm_enter())
        return;
    pm_note_release(block);
    pm_leave();
}

static void wrap_dallocx(void *block, int flags)
{
    note_release(block);
    next.dallocx(block, flags);
}

static void wrap_sdallocx(void *block, size_t size, int flags)
{
    note_release(block);
    next.sdallocx(block, size, flags);
}

/* Both allocators take any block in `free`, so the other arguments can be dropped. */
static const char *const deletes[] = {
    "_ZdlPv",
    "_ZdaPv",
    "_ZdlPvm",
    "_ZdaPvm",
    "_ZdlPvRKSt9nothrow_t",
    "_ZdaPvRKSt9nothrow_t",
    "_ZdlPvSt11align_val_t",
    "_ZdaPvSt11align_val_t",
    "_ZdlPvmSt11align_val_t",
    "_ZdaPvmSt11align_val_t",
    "_ZdlPvSt11align_val_tRKSt9nothrow_t",
    "_ZdaPvSt11align_val_tRKSt9nothrow_t",
    "tc_free_sized",
};

static const struct {
    const char *name;
    void *wrapper, *original;
} wrappers[] = {
    {"_Znam", new_plain, &next.plain},
    {"_Znwm", new_plain, &next.plain},
    {"_ZnamRKSt9nothrow_t", new_nothrow, &next.nothrow},
    {"_ZnwmRKSt9nothrow_t", new_nothrow, &next.nothrow},
    {"_ZnamSt11align_val_t", new_aligned, &next.aligned},
    {"_ZnwmSt11align_val_t", new_aligned, &next.aligned},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", new_aligned_nothrow, &next.aligned_nothrow},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", new_aligned_nothrow, &next.aligned_nothrow},
    {"mallocx", wrap_mallocx, &next.mallocx},
    {"rallocx", wrap_rallocx, &next.rallocx},
    {"xallocx", wrap_xallocx, &next.xallocx},
    {"dallocx", wrap_dallocx, &next.dallocx},
    {"sdallocx", wrap_sdallocx, &next.sdallocx},
};

/* A sanitizer's operators check which call a block came from, and so must stay as they are. */
void pm_extensions_redirect(const PmObject *allocator)
{
    if (!pm_object_symbol(allocator, "mallocx", NULL) &&
        !pm_object_symbol(allocator, "tc_malloc", NULL))
        return;
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++)
        pm_redirect(allocator, wrappers[i].name, wrappers[i].wrapper, wrappers[i].original);
    for (size_t i = 0; i < sizeof deletes / sizeof *deletes; i++)
        pm_redirect(allocator, deletes[i], free, NULL);
}
