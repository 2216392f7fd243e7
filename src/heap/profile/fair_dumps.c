#include "heap/profile/fair_dumps.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "inject/idle_threads.h"

#include <unistd.h>

/* Shorter work, as in an event loop, holds little; and a smaller share biases a mean little. */
#define LONG_STRETCH (50 * PM_MILLISECOND)
#define NOTABLE_SHARE 0.1

typedef struct {
    gint64 cpu, stretch;
    double share;
} Work;

/* Over the thread's life. A queue counts too, since it holds the job's memory meanwhile. */
static Work work_of(const PmProcess *process, int tid)
{
    g_autofree char *path = g_strdup_printf("%d/schedstat", tid);
    g_autoptr(GString) status = pm_status_of_thread(process->task_dir, tid);
    char text[96], *rest;
    PmStat stat;
    if (!status || !pm_read_text_at(process->task_dir, path, text, sizeof text) ||
        !pm_stat_of_thread(process->task_dir, tid, &stat))
        return (Work){0};
    gint64 cpu = g_ascii_strtoll(text, &rest, 10), queued = g_ascii_strtoll(rest, NULL, 10);
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    double age = (double)now.tv_sec + (double)now.tv_nsec / PM_SECOND -
                 (double)stat.start_time / (double)sysconf(_SC_CLK_TCK);
    return (Work){cpu, cpu / MAX(pm_status_number(status->str, "voluntary_ctxt_switches"), 1),
                  MIN((double)(cpu + queued) / PM_SECOND / age, 1)};
}

gboolean pm_dump_check_fair(const PmProcess *process, gint64 patience, GError **error)
{
    g_autoptr(PmIdleThreads) finder = pm_idle_threads_create(process);
    gint64 began = pm_now(), first_cpu = 0;
    int worker = 0;
    gboolean was_busy = FALSE;
    PmIdleThread idle;
    while (pm_idle_threads_next(finder, began + patience, &idle, worker == 0 ? error : NULL)) {
        Work work = work_of(process, idle.tid);
        if (work.stretch < LONG_STRETCH || work.share < NOTABLE_SHARE)
            return TRUE;
        if (worker == 0) {
            worker = idle.tid;
            first_cpu = work.cpu;
            was_busy = pm_now() - began > LONG_STRETCH;
        }
        pm_sleep(LONG_STRETCH / 5);
    }
    if (worker == 0)
        return FALSE;
    /* One that only took long to start has idled all this while. */
    Work work = work_of(process, worker);
    if (!was_busy && work.cpu - first_cpu < LONG_STRETCH)
        return TRUE;
    return pm_fail(
        error, PM_ERROR_FAILED,
        "no fair heap dump can be had of process %d by a call: that needs an idle thread, and "
        "thread %d works for %.0f%% of the time, %s at a stretch. A dump would show only what "
        "is left between its jobs.\nFix: start it with 'pmprof-heap profile -- COMMAND', or have "
        "jemalloc write dumps by itself with lg_prof_interval.",
        process->pid, worker, 100 * work.share, pm_duration_text(work.stretch).text);
}
