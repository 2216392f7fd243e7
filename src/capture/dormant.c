#include "capture/dormant.h"

#include "base/clock.h"

#include <time.h>

/* With fewer for each active thread, this would save nothing. */
enum { LEAST_RATIO = 8 };

static gboolean is_dormant(const PmThread *thread)
{
    return thread->only_running && thread->asleep_at_run != 0 && thread->recent_cpu_time == 0;
}

/* -1 if a thread's time moved meanwhile. */
static gint64 read_times(const PmPass *pass, gint64 *of_active)
{
    gint64 before = pm_process_cpu_time(pass->process->pid);
    *of_active = 0;
    for (guint i = 0; i < pass->threads->len; i++) {
        PmThread *thread = pass->threads->pdata[i];
        char text[80];
        if (!is_dormant(thread) && pm_thread_reread(thread, pass->process->task_dir,
                                                    PM_THREAD_SCHEDSTAT, text, sizeof text))
            *of_active += g_ascii_strtoll(text, NULL, 10);
    }
    return pm_process_cpu_time(pass->process->pid) == before ? before : -1;
}

void pm_dormant_threads_decide(PmDormantThreads *dormant, PmPass *pass)
{
    const double fading = 0.999, negligible = 0.002;
    guint count = 0;
    for (guint i = 0; i < pass->threads->len; i++)
        count += is_dormant(pass->threads->pdata[i]);
    gint64 of_active, all = count >= LEAST_RATIO * MAX(pass->threads->len - count, 1)
                                ? read_times(pass, &of_active)
                                : -1;
    if (all < 0)
        return;
    gboolean are_the_same = count == dormant->count;
    gint64 gain = all - of_active - dormant->of_dormant;
    if (are_the_same) {
        dormant->used_by_dormant = fading * dormant->used_by_dormant + (double)ABS(gain);
        dormant->used_by_all = fading * dormant->used_by_all + (double)(all - dormant->all);
    }
    dormant->of_dormant += gain;
    dormant->count = count;
    dormant->all = all;
    if (!are_the_same || gain != 0 || dormant->used_by_dormant >= negligible * dormant->used_by_all)
        return;
    for (guint i = 0; i < pass->threads->len; i++) {
        PmThread *thread = pass->threads->pdata[i];
        thread->is_decided |= is_dormant(thread);
    }
}
