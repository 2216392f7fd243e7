/* Anonymous mappings that the program makes itself. They are left out when sampling. */
#include "preload/wrapper.h"

#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static void *(*next_mmap)(void *address, size_t size, int protection, int flags, int fd, off_t at);
static int (*next_munmap)(void *address, size_t size);
static void *(*next_mremap)(void *address, size_t size, size_t new_size, int flags, ...);
static uintptr_t allocator_start, allocator_end;

void pm_mmap_bind(const PmObject *allocator)
{
    next_mmap = pm_objects_lookup_next("mmap", NULL);
    next_munmap = pm_objects_lookup_next("munmap", NULL);
    next_mremap = pm_objects_lookup_next("mremap", NULL);
    pm_object_span(allocator, &allocator_start, &allocator_end);
}

/* What the allocator maps is counted as its blocks. */
static bool enter(PmCallSite site)
{
    if (!pm_enter())
        return false;
    uintptr_t caller = site.record->return_address & PM_CODE_ADDRESS_MASK;
    if (pm_sample_bytes == 0 && (caller < allocator_start || caller >= allocator_end))
        return true;
    pm_leave();
    return false;
}

static void send_range(PmSlotKind kind, const void *address, size_t size, uint64_t stack)
{
    pm_send(kind, 0, PM_WORDS(~(uintptr_t)address, size, stack));
}

static void *map(void *address, size_t size, int protection, int flags, int fd, off_t at,
                 PmCallSite site)
{
    if (!enter(site))
        return next_mmap(address, size, protection, flags, fd, at);
    void *mapped = next_mmap(address, size, protection, flags, fd, at);
    if (mapped != MAP_FAILED && flags & MAP_ANONYMOUS)
        send_range(PM_SLOT_MAP, mapped, size, pm_stack_send(site));
    else if (mapped != MAP_FAILED && flags & MAP_FIXED)
        send_range(PM_SLOT_UNMAP, mapped, size, 0);
    pm_leave();
    return mapped;
}

PM_EXPORT void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    return map(addr, len, prot, flags, fd, offset, PM_CALL_SITE);
}

PM_EXPORT void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
    return map(addr, len, prot, flags, fd, offset, PM_CALL_SITE);
}

PM_EXPORT int munmap(void *addr, size_t len)
{
    if (enter(PM_CALL_SITE)) {
        if ((uintptr_t)addr % getauxval(AT_PAGESZ) == 0)
            send_range(PM_SLOT_UNMAP, addr, len, 0);
        pm_leave();
    }
    return next_munmap(addr, len);
}

/* The old range is given up first, since another thread may get it at once. A failure restores it.
 */
PM_EXPORT void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (!enter(PM_CALL_SITE))
        return next_mremap(addr, old_len, new_len, flags, wanted);
    send_range(PM_SLOT_UNMAP, addr, old_len, 0);
    void *mapped = next_mremap(addr, old_len, new_len, flags, wanted);
    uint64_t stack = pm_stack_send(PM_CALL_SITE);
    if (mapped == MAP_FAILED || flags & MREMAP_DONTUNMAP)
        send_range(PM_SLOT_REMAP, addr, old_len, stack);
    if (mapped != MAP_FAILED)
        send_range(PM_SLOT_REMAP, mapped, new_len, stack);
    pm_leave();
    return mapped;
}
