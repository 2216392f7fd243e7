#include "capture/leak_checker.h"

#include "capture/thread.h"

#include <string.h>

/* A runtime that is linked in statically shows by where its allocator or its shadow begins. */
static gboolean belongs_to_sanitizer(const PmMapping *mapping)
{
    static const guint64 starts[] = {0x7fff7000, 0x7fff8000, 0x500000000000, 0x600000000000};
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++)
        if (mapping->start == starts[i] && mapping->inode == 0)
            return TRUE;
    return mapping->executable &&
           (strstr(mapping->path, "san.so") || strstr(mapping->path, "/libclang_rt."));
}

gboolean pm_leak_checker_is_linked(const PmMaps *maps)
{
    for (guint i = 0; i < maps->mappings->len; i++)
        if (belongs_to_sanitizer(&g_array_index(maps->mappings, PmMapping, i)))
            return TRUE;
    return FALSE;
}

/* It is cloned with no signal for its exit, which fork and posix_spawn never do. */
int pm_leak_checker_find(const GPtrArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        int children[256];
        guint count = pm_list_children(((const PmThread *)threads->pdata[i])->tid, children,
                                       G_N_ELEMENTS(children));
        PmStat stat;
        for (guint j = 0; j < count; j++)
            if (pm_stat_of_live(children[j], &stat) && stat.exit_signal == 0)
                return children[j];
    }
    return 0;
}
