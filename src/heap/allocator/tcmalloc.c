/* gperftools' tcmalloc. */
#include "base/error.h"
#include "heap/allocator/allocator.h"

#include <string.h>

static gboolean read_totals(PmCaller *caller, PmSpace *space, PmAllocatorTotals *totals,
                            GError **error)
{
    enum { IN_USE, RELEASED, SIZE, COUNT };
    static const char *const properties[] = {
        "generic.current_allocated_bytes", "tcmalloc.pageheap_unmapped_bytes", "generic.heap_size"};
    static const char *const names[] = {"MallocExtension_GetNumericProperty", NULL};
    guint64 function = pm_allocator_function(space, &pm_tcmalloc_allocator, names), value[COUNT];
    if (function == 0)
        return pm_fail(error, PM_ERROR_NOT_FOUND, "it has no symbol for %s", names[0]);
    PmCalls calls = {.count = COUNT};
    for (int i = 0; i < COUNT; i++) {
        guint64 name = pm_calls_add_data(&calls, properties[i], strlen(properties[i]) + 1);
        value[i] = pm_calls_add_data(&calls, &(guint64){0}, sizeof(guint64));
        calls.call[i] = (PmCall){function, {name, value[i]}};
    }
    if (!caller->run(caller, &calls, error))
        return FALSE;
    for (int i = 0; i < COUNT; i++) {
        if (calls.call[i].result == 0)
            return pm_fail(error, PM_ERROR_NOT_FOUND, "its tcmalloc lacks %s", properties[i]);
        value[i] = *(const guint64 *)pm_calls_data(&calls, value[i]);
    }
    *totals = (PmAllocatorTotals){value[IN_USE], value[SIZE] - value[RELEASED]};
    return TRUE;
}

const PmAllocator pm_tcmalloc_allocator = {"tcmalloc",
                                           "libtcmalloc",
                                           {"tc_malloc", "TCMallocInternalMalloc"},
                                           .read_by_calls = read_totals};
