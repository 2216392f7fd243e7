#include "sampler/managed_core.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "capture/freeze.h"
#include "corefile/sparse.h"
#include "heap/managed_gc.h"

#define BYTES_A_SECOND 500e6
#define THREAD_TIME (100 * PM_MICROSECOND)
#define MISS_GAP (20 * PM_MILLISECOND)
#define PATIENCE (10 * PM_SECOND)

enum { NOTE_BYTES_A_THREAD = 1024, MAX_STOPS = 50, MAX_MISSES = 5 };

typedef struct {
    PmProcess *process;
    PmGdbHold *hold;
    int fd;
    GArray *threads;
    PmManagedGc gc;
    gboolean waits_for_gc;
} Attempt;

gboolean pm_managed_core_estimate(const PmProcess *process, PmGdbDumpEstimate *estimate,
                                  GError **error)
{
    g_auto(PmSmaps) smaps = {0};
    if (!pm_smaps_read(process, &smaps, error))
        return FALSE;
    guint64 bytes =
        pm_sparse_core_bytes(&smaps) + (guint64)process->stat.threads * NOTE_BYTES_A_THREAD;
    *estimate = (PmGdbDumpEstimate){
        .bytes = bytes,
        .left_out = pm_smaps_left_out(&smaps),
        .pause = process->stat.threads * THREAD_TIME +
                 (gint64)((double)bytes / BYTES_A_SECOND * PM_SECOND),
    };
    return TRUE;
}

static gboolean is_collecting(const Attempt *attempt)
{
    return attempt->waits_for_gc &&
           pm_managed_gc_is_moving(&attempt->gc, &attempt->process->memory);
}

static gboolean write_now(gint64 deadline, void *data, GError **error)
{
    Attempt *attempt = data;
    if (is_collecting(attempt))
        return pm_managed_fail_collecting(error);
    for (guint i = 0; i < attempt->threads->len; i++) {
        const PmReplicaThread *thread = &g_array_index(attempt->threads, PmReplicaThread, i);
        if (pm_arch.callee_saved & ~thread->registers.known)
            return pm_fail(error, PM_ERROR_NOT_FOUND, "thread %d was not stopped", thread->tid);
    }
    PmGdbErrand *errand = &attempt->hold->errand;
    errand->run(errand->data);
    errand->was_in_time = TRUE;
    return pm_sparse_core_write(attempt->process, attempt->threads, attempt->fd, deadline, error);
}

gboolean pm_managed_core_write(PmProcess *process, PmGdbHold *hold, int fd, GError **error)
{
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(PmReplicaThread));
    Attempt attempt = {process, hold, fd, threads};
    attempt.waits_for_gc = pm_managed_gc_find(hold->space, &attempt.gc, NULL);
    PmFreezeRequest freeze = {process,
                              hold->settings->pause_limit,
                              pm_managed_gc_may_be_clearing,
                              &attempt.gc,
                              write_now,
                              &attempt,
                              .spares_sleepers = TRUE};
    gint64 give_up_at = pm_now() + PATIENCE;
    for (int stops = 1, misses = 0;; stops++) {
        while (is_collecting(&attempt) && pm_now() < give_up_at)
            pm_sleep(PM_MILLISECOND / 10);
        /* A process that is stuck in a collection is worth a core too. */
        if (attempt.waits_for_gc && (stops >= MAX_STOPS || pm_now() >= give_up_at)) {
            pm_log("process %d keeps collecting garbage, so its core may have stacks but no "
                   "managed heap that can be read",
                   process->pid);
            attempt.waits_for_gc = FALSE;
        }
        g_autoptr(GError) problem = NULL;
        gint64 pause;
        gboolean done = pm_freeze(&freeze, threads, &pause, &problem);
        hold->pause = MAX(hold->pause, pause);
        if (done)
            return TRUE;
        if (pm_error_is(problem, PM_ERROR_NOT_FOUND) && ++misses < MAX_MISSES) {
            pm_sleep(MISS_GAP);
        } else if (!pm_error_is(problem, PM_ERROR_UNAVAILABLE) || !attempt.waits_for_gc) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return FALSE;
        }
    }
}
