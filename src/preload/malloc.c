/* reallocarray, strdup and the C++ library's `new` all come here, by way of these. */
#include "preload/malloc.h"

#include "preload/redirect.h"
#include "preload/wrapper.h"

#include <malloc.h>
#include <stdlib.h>

PmMallocFunctions pm_next;

PM_EXPORT void *malloc(size_t size)
{
    return pm_enter() ? pm_leave_with(pm_next.malloc(size), size, PM_CALL_SITE)
                      : pm_next.malloc(size);
}

PM_EXPORT void *calloc(size_t nmemb, size_t size)
{
    return pm_enter() ? pm_leave_with(pm_next.calloc(nmemb, size), nmemb * size, PM_CALL_SITE)
                      : pm_next.calloc(nmemb, size);
}

PM_EXPORT void *realloc(void *ptr, size_t size)
{
    if (!pm_enter())
        return pm_next.realloc(ptr, size);
    if (!ptr)
        return pm_leave_with(pm_next.realloc(NULL, size), size, PM_CALL_SITE);
    PmShadow shadow = pm_note_resizing(ptr);
    return pm_leave_resized(ptr, shadow, pm_next.realloc(ptr, size), size, PM_CALL_SITE);
}

PM_EXPORT void free(void *ptr)
{
    if (!ptr)
        return;
    if (pm_enter()) {
        pm_note_release(ptr);
        pm_leave();
    }
    pm_next.free(ptr);
}

PM_EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (!pm_enter())
        return pm_next.posix_memalign(memptr, alignment, size);
    int failure = pm_next.posix_memalign(memptr, alignment, size);
    pm_leave_with(failure == 0 ? *memptr : NULL, size, PM_CALL_SITE);
    return failure;
}

PM_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return pm_enter() ? pm_leave_with(pm_next.aligned_alloc(alignment, size), size, PM_CALL_SITE)
                      : pm_next.aligned_alloc(alignment, size);
}

PM_EXPORT void *memalign(size_t alignment, size_t size)
{
    return pm_enter() ? pm_leave_with(pm_next.memalign(alignment, size), size, PM_CALL_SITE)
                      : pm_next.memalign(alignment, size);
}

PM_EXPORT void *valloc(size_t size)
{
    return pm_enter() ? pm_leave_with(pm_next.valloc(size), size, PM_CALL_SITE)
                      : pm_next.valloc(size);
}

PM_EXPORT void *pvalloc(size_t size)
{
    return pm_enter() ? pm_leave_with(pm_next.pvalloc(size), size, PM_CALL_SITE)
                      : pm_next.pvalloc(size);
}

/* The library is linked so that these names mean its own functions. */
#define STANDARD(function)                                                                         \
    {                                                                                              \
#function, "tc_" #function, function, (void **)&pm_next.function                           \
    }

static const struct {
    const char *name, *in_tcmalloc;
    void *wrapper, **next;
} standard[] = {
    STANDARD(malloc),         STANDARD(calloc),        STANDARD(realloc),
    STANDARD(free),           STANDARD(memalign),      STANDARD(valloc),
    STANDARD(posix_memalign), STANDARD(aligned_alloc), STANDARD(pvalloc),
};

void pm_malloc_bind(PmObject *allocator)
{
    for (size_t i = 0; i < sizeof standard / sizeof *standard; i++)
        *standard[i].next = pm_objects_lookup_next(standard[i].name, i == 0 ? allocator : NULL);
}

void pm_malloc_redirect(const PmObject *allocator)
{
    for (size_t i = 0; i < sizeof standard / sizeof *standard; i++) {
        pm_redirect(allocator, standard[i].name, standard[i].wrapper, NULL);
        pm_redirect(allocator, standard[i].in_tcmalloc, standard[i].wrapper, NULL);
    }
    pm_redirect(allocator, "cfree", free, NULL);
    pm_redirect(allocator, "free_sized", free, NULL);
    pm_redirect(allocator, "free_aligned_sized", free, NULL);
}
