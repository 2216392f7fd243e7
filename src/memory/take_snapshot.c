#include "memory/take_snapshot.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "capture/snapshot.h"
#include "memory/kernel_pointers.h"
#include "memory/page_copier.h"
#include "proc/headroom.h"

#define TIME_PER_THREAD (60 * PM_MICROSECOND)
#define RETRY_GAP (20 * PM_MILLISECOND)
#define POLL_GAP (200 * PM_MICROSECOND)
#define PATIENCE (30 * PM_SECOND)
enum { TRIES = 5 };

static gboolean check_estimate(const PmMemorySnapshotRequest *request, const PmPageCopier *copier,
                               gint64 copy_time, GError **error)
{
    gint64 estimate = copy_time + copy_time / 4 + request->process->stat.threads * TIME_PER_THREAD;
    return estimate <= request->max_pause ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "copying its %s would stop process %d for an estimated %s, which is more than "
                   "--max-pause %s. It was not stopped.\nFix: raise --max-pause.",
                   pm_size_text(pm_page_copier_bytes(copier)).text, request->process->pid,
                   pm_duration_text(estimate).text, pm_duration_text(request->max_pause).text);
}

static gboolean check_memory(const PmProcess *process, const PmPageCopier *copier, GError **error)
{
    /* The smallest blocks take 32 bytes, and their analysis up to 24 more. */
    guint64 needed = pm_page_copier_bytes(copier) + pm_page_copier_bytes(copier) / 4 * 3;
    guint64 available = pm_headroom_bytes();
    return needed <= available ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "the census of process %d can need %s of memory, and only %s is free here.\n"
                   "Fix: run pmprof outside the container, or write a core file with "
                   "'pmprof-heap core' and give that as --core.",
                   process->pid, pm_size_text(needed).text, pm_size_text(available).text);
}

typedef struct {
    const PmMemorySnapshotRequest *request;
    PmPageCopier *copier;
    PmKernelHolders *holders; /* may be NULL */
    gboolean is_put_off;
    gboolean has_met_wake; /* the copy was complete, but a sleeper woke during it */
} Attempt;

static gboolean check_moment(Attempt *attempt, GError **error)
{
    const PmFreezeTiming *timing = &attempt->request->timing;
    attempt->is_put_off = timing->check_moment && !timing->check_moment(timing->data, error);
    return !attempt->is_put_off;
}

static gboolean copy_now(gint64 deadline, void *data, GError **error)
{
    Attempt *attempt = data;
    attempt->has_met_wake = check_moment(attempt, error) &&
                            pm_page_copier_scan(attempt->copier, deadline, error) &&
                            pm_page_copier_copy(attempt->copier, NULL, deadline, error);
    if (attempt->has_met_wake && attempt->holders)
        pm_kernel_holders_list(attempt->holders, deadline);
    return attempt->has_met_wake;
}

static gboolean copy_once(Attempt *attempt, PmMemorySnapshot *snapshot, gint64 give_up_at,
                          GError **error)
{
    const PmMemorySnapshotRequest *request = attempt->request;
    while (!check_moment(attempt, NULL) && pm_now() < give_up_at)
        pm_sleep(POLL_GAP);
    attempt->is_put_off = FALSE;
    PmFreezeRequest freeze = {request->process, request->max_pause, &request->timing, copy_now,
                              attempt,          snapshot->pause};
    gint64 pause;
    gboolean is_copied = pm_freeze(&freeze, snapshot->threads, &pause, error);
    snapshot->pause = MAX(snapshot->pause, pause);
    snapshot->unread_registers = pm_threads_unread_registers(snapshot->threads);
    attempt->has_met_wake &= !is_copied;
    if (is_copied && attempt->holders) {
        g_clear_pointer(&snapshot->kernel_pointers, g_bytes_unref);
        snapshot->kernel_pointers = pm_kernel_holders_finish(attempt->holders);
    }
    if (is_copied)
        pm_page_copier_tidy(attempt->copier);
    return is_copied && request->check(snapshot, request->check_data, error);
}

/* While the process runs, one copy takes the page faults, and a second one gives the time. */
static gboolean rehearse(const PmMemorySnapshotRequest *request, PmPageCopier *copier,
                         gint64 listing_time, GError **error)
{
    gint64 start = pm_now();
    if (!pm_snapshot_check_threads(request->process, request->process->stat.threads, error) ||
        !pm_page_copier_scan(copier, PM_NEVER, error))
        return FALSE;
    gint64 scan_time = pm_now() - start + listing_time;
    if (!check_estimate(request, copier, scan_time + pm_page_copier_guess_time(copier), error) ||
        !check_memory(request->process, copier, error) ||
        !pm_page_copier_copy(copier, "Preparing the copy", PM_NEVER, error))
        return FALSE;
    start = pm_now();
    return pm_page_copier_copy(copier, "Timing the copy", PM_NEVER, error) &&
           check_estimate(request, copier, scan_time + pm_now() - start, error);
}

/* Does without shared memory, and then without `*holders`, if the pause or the memory is short. */
static gboolean plan(const PmMemorySnapshotRequest *request, PmPageCopier *copier,
                     const PmMemorySnapshot *snapshot, PmKernelHolders **holders, GError **error)
{
    if (request->wants_all_roots) {
        *holders = pm_kernel_holders_find(request->process);
        gint64 listing_time = pm_kernel_holders_list(*holders, pm_now() + request->max_pause);
        pm_page_copier_include_shared(copier, TRUE);
        if (rehearse(request, copier, listing_time, NULL))
            return TRUE;
        pm_page_copier_include_shared(copier, FALSE);
        if (g_hash_table_size(snapshot->uncopied) > 0 &&
            rehearse(request, copier, listing_time, NULL))
            return TRUE;
        if (listing_time > request->max_pause / 10)
            g_clear_pointer(holders, pm_kernel_holders_destroy);
    }
    return rehearse(request, copier, 0, error);
}

PmMemorySnapshot *pm_memory_snapshot_take(const PmMemorySnapshotRequest *request, GError **error)
{
    pm_volunteer_for_oom();
    g_autoptr(PmMemorySnapshot) snapshot = pm_memory_snapshot_create(&request->process->memory);
    g_autoptr(PmPageCopier) copier = pm_page_copier_open(request->process, snapshot, error);
    g_autoptr(PmKernelHolders) holders = NULL;
    if (!copier || !plan(request, copier, snapshot, &holders, error))
        return NULL;
    gint64 give_up_at = pm_now() + PATIENCE;
    for (int tries = 0;; pm_sleep(RETRY_GAP)) {
        g_autoptr(GError) problem = NULL;
        Attempt attempt = {request, copier, holders};
        if (copy_once(&attempt, snapshot, give_up_at, &problem))
            return g_steal_pointer(&snapshot);
        if (attempt.is_put_off && pm_now() < give_up_at)
            continue;
        if (!pm_error_is(problem, PM_ERROR_UNAVAILABLE) || ++tries == TRIES) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return NULL;
        }
        if (!attempt.has_met_wake)
            pm_log("%s; stopping the process again", problem->message);
    }
}
