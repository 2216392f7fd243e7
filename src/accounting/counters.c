#include "accounting/counters.h"

#include "accounting/throttling.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

static gint64 read_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * PM_SECOND + time.tv_nsec : -1;
}

gint64 pm_counters_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

gint64 pm_counters_birth(const PmStat *stat)
{
    gint64 tick = PM_SECOND / sysconf(_SC_CLK_TCK);
    return (gint64)stat->start_time * tick + tick / 2;
}

static int compare_threads(const void *a, const void *b)
{
    return PM_COMPARE(((const PmThreadCounters *)a)->tid, ((const PmThreadCounters *)b)->tid);
}

/* A kernel without CONFIG_SCHED_INFO has no such files, and the process is then one pool. */
static GArray *read_threads(const PmProcess *process)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(process->task_dir, tids);
    GArray *threads = g_array_sized_new(FALSE, FALSE, sizeof(PmThreadCounters), tids->len);
    for (guint i = 0; i < tids->len; i++) {
        PmThreadCounters thread = {g_array_index(tids, int, i)};
        char path[32], text[80], *second;
        g_snprintf(path, sizeof path, "%d/schedstat", thread.tid);
        if (!pm_read_text_at(process->task_dir, path, text, sizeof text))
            continue;
        thread.cpu = strtoll(text, &second, 10);
        thread.queued = strtoll(second, NULL, 10);
        g_array_append_val(threads, thread);
    }
    g_array_sort(threads, compare_threads);
    return threads;
}

PmCounters *pm_counters_read(const PmProcess *process, gboolean is_full)
{
    g_autoptr(PmCounters) counters = g_new0(PmCounters, 1);
    counters->throttled = is_full ? pm_throttled_time(process) : -1;
    counters->threads = is_full ? read_threads(process) : NULL;
    counters->cpu = counters->requests_at_cpu = pm_process_cpu_time(process->pid);
    counters->time = pm_counters_now();
    /* The clock goes by the PID, which may be another's by now. */
    return counters->cpu >= 0 && faccessat(process->dir, "stat", F_OK, 0) == 0
               ? g_steal_pointer(&counters)
               : NULL;
}

void pm_counters_destroy(PmCounters *counters)
{
    g_free(counters->experiments);
    json_decref(counters->requests.counts);
    g_clear_pointer(&counters->threads, g_array_unref);
    g_free(counters);
}

const PmThreadCounters *pm_counters_thread(const PmCounters *counters, int tid)
{
    const GArray *threads = counters->threads;
    return threads && threads->len > 0
               ? bsearch(&(PmThreadCounters){tid}, threads->data, threads->len,
                         sizeof(PmThreadCounters), compare_threads)
               : NULL;
}

json_t *pm_counters_to_json(const PmCounters *counters)
{
    json_t *threads = json_array();
    for (guint i = 0; counters->threads && i < counters->threads->len; i++) {
        const PmThreadCounters *thread = &g_array_index(counters->threads, PmThreadCounters, i);
        json_array_append_new(threads, json_pack("[iII]", thread->tid, (json_int_t)thread->cpu,
                                                 (json_int_t)thread->queued));
    }
    return json_pack("[IIIIsO?io]", (json_int_t)counters->time, (json_int_t)counters->cpu,
                     (json_int_t)counters->throttled, (json_int_t)counters->origin,
                     counters->experiments, counters->requests.counts, counters->requests.bytes,
                     threads);
}

PmCounters *pm_counters_from_json(json_t *encoded)
{
    json_int_t time, cpu, throttled, origin, queued;
    const char *experiments;
    json_t *counts, *threads;
    int bytes, tid;
    if (json_unpack(encoded, "[IIIIsoio]", &time, &cpu, &throttled, &origin, &experiments, &counts,
                    &bytes, &threads) != 0)
        return NULL;
    PmCounters *counters = g_new(PmCounters, 1);
    *counters = (PmCounters){time,
                             cpu,
                             origin,
                             g_strdup(experiments),
                             {json_is_object(counts) ? json_incref(counts) : NULL, (guint)bytes},
                             cpu,
                             g_array_new(FALSE, FALSE, sizeof(PmThreadCounters)),
                             throttled};
    for (size_t i = 0; json_unpack(json_array_get(threads, i), "[iII]", &tid, &cpu, &queued) == 0;
         i++)
        g_array_append_val(counters->threads, ((PmThreadCounters){tid, cpu, queued}));
    return counters;
}
