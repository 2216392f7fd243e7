#include "daemon/pid_identity.h"

#include "base/log.h"
#include "proc/stat.h"

static gboolean still_runs(PmPidIdentities *identities, int pid)
{
    PmStat stat;
    void *start_time;
    if (!pm_stat_of_live(pid, &stat))
        return FALSE;
    if (g_hash_table_lookup_extended(identities, GINT_TO_POINTER(pid), NULL, &start_time))
        return GPOINTER_TO_SIZE(start_time) == stat.start_time;
    return g_hash_table_insert(identities, GINT_TO_POINTER(pid), GSIZE_TO_POINTER(stat.start_time));
}

gboolean pm_pid_identities_is_stale(PmPidIdentities *identities, int pid)
{
    return g_hash_table_contains(identities, GINT_TO_POINTER(pid)) && !still_runs(identities, pid);
}

void pm_pid_identities_drop_ended(PmPidIdentities *identities, GArray *pids)
{
    for (guint i = pids ? pids->len : 0; i-- > 0;) {
        int pid = g_array_index(pids, int, i);
        if (!still_runs(identities, pid)) {
            pm_log("process %d has ended", pid);
            g_array_remove_index(pids, i);
        }
    }
}
