#include "daemon/cpu_use.h"

#include "accounting/counters.h"
#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <math.h>

typedef struct {
    gint64 cpu, time;
    double cores;
} Reading;

struct PmCpuUse {
    GHashTable *readings; /* by PID */
};

PmCpuUse *pm_cpu_use_create(void)
{
    return g_memdup2(&(PmCpuUse){g_hash_table_new_full(NULL, NULL, NULL, g_free)},
                     sizeof(PmCpuUse));
}

void pm_cpu_use_destroy(PmCpuUse *use)
{
    g_hash_table_unref(use->readings);
    g_free(use);
}

/* `before` may be NULL. A process that has gone has used nothing. */
static Reading read_process(int pid, const Reading *before, gint64 memory)
{
    Reading now = {pm_process_cpu_time(pid), pm_counters_now()};
    PmStat stat;
    if (before && now.cpu >= before->cpu && now.time > before->time) {
        double span = (double)(now.time - before->time), kept = exp(-span / (double)memory);
        now.cores = kept * before->cores + (1 - kept) * (double)(now.cpu - before->cpu) / span;
    } else if (now.cpu > 0 && pm_stat_of_live(pid, &stat)) {
        now.cores = (double)now.cpu / (double)MAX(now.time - pm_counters_birth(&stat), PM_SECOND);
    }
    return now;
}

void pm_cpu_use_update(PmCpuUse *use, const GArray *pids, gint64 memory)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(int));
    if (!pids) {
        pm_autofd int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        pm_list_ids(proc, all);
        pids = all;
    }
    g_autoptr(GHashTable) before = use->readings;
    use->readings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        Reading reading =
            read_process(pid, g_hash_table_lookup(before, GINT_TO_POINTER(pid)), memory);
        g_hash_table_insert(use->readings, GINT_TO_POINTER(pid),
                            g_memdup2(&reading, sizeof reading));
    }
}

double pm_cpu_use_cores(const PmCpuUse *use, int pid)
{
    const Reading *known = g_hash_table_lookup(use->readings, GINT_TO_POINTER(pid));
    return known ? known->cores : read_process(pid, NULL, 0).cores;
}

double pm_cpu_use_sum(const PmCpuUse *use, const GArray *pids)
{
    double cores = 0;
    for (guint i = 0; i < pids->len; i++)
        cores += pm_cpu_use_cores(use, g_array_index(pids, int, i));
    return cores;
}
