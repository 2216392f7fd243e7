/* What each mapping holds, and whether it belongs in a core. */
#pragma once

#include "proc/process.h"

typedef struct {
    const PmMapping *mapping;
    guint64 anonymous, resident, swapped;
    guint64 shared; /* the resident part that another process maps too */
    gboolean is_hugetlb;
    gboolean is_dumped; /* as under the default coredump_filter */
} PmMappingUsage;

typedef struct {
    PmMaps *maps;
    GArray *usages; /* PmMappingUsage, by address */
} PmSmaps;

/* `smaps` must be zeroed. */
gboolean pm_smaps_read(const PmProcess *process, PmSmaps *smaps, GError **error);
void pm_smaps_deinit(PmSmaps *smaps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmSmaps, pm_smaps_deinit)

/* How much is in use and writable, yet not dumped. */
guint64 pm_smaps_left_out(const PmSmaps *smaps);
