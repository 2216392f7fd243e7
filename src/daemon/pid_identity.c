#include "daemon/pid_identity.h"

#include "base/log.h"
#include "proc/stat.h"

PmPins *pm_pins_create(void)
{
    return g_hash_table_new(NULL, NULL);
}

void pm_pins_destroy(PmPins *pins)
{
    g_hash_table_unref(pins);
}

static gboolean still_runs(PmPins *pins, int pid)
{
    PmStat stat;
    void *start_time;
    if (!pm_stat_of_live(pid, &stat))
        return FALSE;
    if (g_hash_table_lookup_extended(pins, GINT_TO_POINTER(pid), NULL, &start_time))
        return GPOINTER_TO_SIZE(start_time) == stat.start_time;
    return g_hash_table_insert(pins, GINT_TO_POINTER(pid), GSIZE_TO_POINTER(stat.start_time));
}

gboolean pm_pins_is_stale(PmPins *pins, int pid)
{
    return g_hash_table_contains(pins, GINT_TO_POINTER(pid)) && !still_runs(pins, pid);
}

void pm_pins_drop_ended(PmPins *pins, GArray *pids)
{
    for (guint i = pids ? pids->len : 0; i-- > 0;) {
        int pid = g_array_index(pids, int, i);
        if (!still_runs(pins, pid)) {
            pm_log("process %d has ended", pid);
            g_array_remove_index(pids, i);
        }
    }
}
