#include "capture/snapshot.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/dormant.h"
#include "capture/leak_checker.h"
#include "capture/pass.h"
#include "capture/run_state.h"
#include "capture/stack_copier.h"

#include <sys/stat.h>

/* How long a first capture watches many threads, to learn which of them are at work. */
#define WATCH_TIME (10 * PM_MILLISECOND)

/* Half of the span in which its instant falls. That should hold several of a service's requests. */
#define LONE_DELAY (20 * PM_MILLISECOND)

enum { STEADY_PASSES = 16, FEW_THREADS = 8, MAX_FIRST_LOOKS = 256 };

struct PmSnapshot {
    PmProcess *process;
    PmTracer *tracer;
    PmStagers stagers;
    gboolean with_kernel, only_running;
    GHashTable *by_tid; /* owns the threads */
    GPtrArray *threads;
    guint steady_passes; /* since a thread last came or went */
    PmDormantThreads dormant;
    PmPass pass;
    gboolean has_begun; /* the next capture: its instant has passed */
};

PmSnapshot *pm_snapshot_create(PmProcess *process, PmTracer *tracer, gboolean with_kernel)
{
    PmSnapshot *snapshot = g_new(PmSnapshot, 1);
    *snapshot = (PmSnapshot){
        .process = process,
        .tracer = tracer,
        .stagers.search.process = process,
        .with_kernel = with_kernel,

        .by_tid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pm_thread_destroy),
        .threads = g_ptr_array_new(),
    };
    pm_tracer_prepare(tracer, process);
    pm_stack_copier_warm_up();
    return snapshot;
}

void pm_snapshot_destroy(PmSnapshot *snapshot)
{
    g_ptr_array_unref(snapshot->threads);
    g_hash_table_unref(snapshot->by_tid);
    g_free(snapshot);
}

const GPtrArray *pm_snapshot_threads(const PmSnapshot *snapshot)
{
    return snapshot->threads;
}

void pm_snapshot_keep_only_running(PmSnapshot *snapshot)
{
    snapshot->only_running = TRUE;
    for (guint i = 0; i < snapshot->threads->len; i++)
        ((PmThread *)snapshot->threads->pdata[i])->only_running = TRUE;
}

void pm_snapshot_add_stager(PmSnapshot *snapshot, PmStager *stager)
{
    stager->next = snapshot->stagers.first;
    snapshot->stagers.first = stager;
}

void pm_snapshot_forget(PmSnapshot *snapshot)
{
    for (guint i = 0; i < snapshot->threads->len; i++) {
        pm_thread_forget(snapshot->threads->pdata[i]);
        pm_thread_drop_copy(snapshot->threads->pdata[i]);
    }
}

gboolean pm_snapshot_check_threads(const PmProcess *process, guint count, GError **error)
{
    return count <= PM_MAX_THREADS ||
           pm_fail(error, PM_ERROR_LIMIT, "process %d has more than the limit of %d threads",
                   process->pid, PM_MAX_THREADS);
}

/* readdir on /proc/PID/task is slow. If one thread replaces another, the pass finds the old one
 * gone. */
static void find_tids(const PmSnapshot *snapshot, GArray *tids)
{
    enum { DOT_AND_DOT_DOT = 2 };
    const GPtrArray *known = snapshot->threads;
    struct stat directory;
    if (snapshot->steady_passes < STEADY_PASSES ||
        fstat(snapshot->process->task_dir, &directory) != 0 ||
        directory.st_nlink != known->len + DOT_AND_DOT_DOT) {
        pm_list_ids(snapshot->process->task_dir, tids);
        return;
    }
    for (guint i = 0; i < known->len; i++)
        g_array_append_val(tids, ((PmThread *)known->pdata[i])->tid);
}

/* Stacks that share a mapping are each copied with a window, and a pass must hold all of those. */
enum { ALL_FIRST_WINDOWS = 512 << 20 };

static gboolean list_threads(PmSnapshot *snapshot, GError **error)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    find_tids(snapshot, tids);
    snapshot->steady_passes++;
    if (!pm_snapshot_check_threads(snapshot->process, tids->len, error))
        return FALSE;
    for (guint i = 0; i < snapshot->threads->len; i++)
        ((PmThread *)snapshot->threads->pdata[i])->exists = FALSE;
    g_ptr_array_set_size(snapshot->threads, 0);
    for (guint i = 0; i < tids->len; i++) {
        int tid = g_array_index(tids, int, i);
        PmThread *thread = g_hash_table_lookup(snapshot->by_tid, GINT_TO_POINTER(tid));
        if (!thread) {
            snapshot->steady_passes = 0;
            thread = pm_thread_create(tid);
            thread->wants_kernel = snapshot->with_kernel;
            thread->only_running = snapshot->only_running;
            thread->reach = MIN(thread->reach, ALL_FIRST_WINDOWS / tids->len);
            g_hash_table_insert(snapshot->by_tid, GINT_TO_POINTER(tid), thread);
        }
        if (thread->exists) /* listed twice, as can happen while others exit */
            continue;
        thread->exists = TRUE;
        g_ptr_array_add(snapshot->threads, thread);
    }
    return TRUE;
}

static gboolean has_exited(void *tid G_GNUC_UNUSED, void *thread, void *data G_GNUC_UNUSED)
{
    return !((PmThread *)thread)->exists;
}

static gboolean drop_exited(PmSnapshot *snapshot, GError **error)
{
    GPtrArray *threads = snapshot->threads;
    guint kept = 0;
    for (guint i = 0; i < threads->len; i++)
        if (((PmThread *)threads->pdata[i])->exists)
            threads->pdata[kept++] = threads->pdata[i];
    g_ptr_array_set_size(threads, (int)kept);
    if (g_hash_table_foreach_remove(snapshot->by_tid, has_exited, NULL) > 0)
        snapshot->steady_passes = 0;
    return kept > 0 ||
           pm_fail(error, PM_ERROR_GONE, "process %d has exited", snapshot->process->pid);
}

PmPass *pm_snapshot_begin(PmSnapshot *snapshot, const PmMaps *maps)
{
    snapshot->pass = (PmPass){snapshot->process,
                              maps,
                              &snapshot->stagers,
                              snapshot->threads,
                              pm_leak_checker_is_linked(maps),
                              pm_now()};
    snapshot->has_begun = TRUE;
    for (guint i = 0; i < snapshot->threads->len; i++) {
        PmThread *thread = snapshot->threads->pdata[i];
        pm_thread_drop_copy(thread);
        thread->pause = 0;
        thread->is_decided = thread->was_off_cpu = thread->was_outrun = FALSE;
    }
    return &snapshot->pass;
}

/* What a thread did in its long past says nothing of what it does now. */
static void watch_threads(const PmSnapshot *snapshot)
{
    const GPtrArray *threads = snapshot->threads;
    int task_dir = snapshot->process->task_dir;
    for (guint i = 0; i < threads->len; i++) {
        PmThread *thread = threads->pdata[i];
        guint64 run_count = pm_thread_run_count(thread, task_dir);
        thread->counted_cpu_time = thread->cpu_time;
        if (i < MAX_FIRST_LOOKS && pm_run_state_read(thread, task_dir, run_count, (PmHold){0}) &&
            pm_thread_read_resting_registers(thread, task_dir))
            pm_run_state_note_rest(thread, task_dir, run_count);
    }
    if (threads->len > FEW_THREADS)
        pm_sleep(WATCH_TIME);
    for (guint i = 0; i < threads->len; i++) {
        PmThread *thread = threads->pdata[i];
        pm_thread_run_count(thread, task_dir);
        thread->recent_cpu_time = thread->cpu_time - thread->counted_cpu_time +
                                  (threads->len <= FEW_THREADS || thread->run.waits >= 0);
    }
}

gboolean pm_snapshot_begin_lone(PmSnapshot *snapshot, const PmMaps *maps, GError **error)
{
    if (!list_threads(snapshot, error))
        return FALSE;
    pm_snapshot_begin(snapshot, maps)->is_lone = TRUE;
    watch_threads(snapshot);
    return TRUE;
}

gboolean pm_snapshot_await_lone(PmSnapshot *snapshot, GError **error)
{
    PmPass *pass = &snapshot->pass;
    return pm_preempt_timer_run(snapshot->tracer, &pass, 1, &(PmPreemptDelay){LONE_DELAY, TRUE},
                                error);
}

gboolean pm_snapshot_take(PmSnapshot *snapshot, const PmMaps *maps, GError **error)
{
    if (!snapshot->has_begun)
        pm_snapshot_begin(snapshot, maps);
    snapshot->has_begun = FALSE;
    snapshot->pass.maps = maps;
    if (!list_threads(snapshot, error))
        return FALSE;
    pm_dormant_threads_decide(&snapshot->dormant, &snapshot->pass);
    return pm_pass_run(snapshot->tracer, &snapshot->pass, (PmThread **)snapshot->threads->pdata,
                       snapshot->threads->len, error) &&
           drop_exited(snapshot, error);
}

gboolean pm_snapshot_list(PmSnapshot *snapshot, GError **error)
{
    if (!list_threads(snapshot, error))
        return FALSE;
    for (guint i = 0; i < snapshot->threads->len; i++) {
        PmThread *thread = snapshot->threads->pdata[i];
        PmStat stat;
        pm_thread_forget(thread);
        if (pm_thread_read_stat(thread, snapshot->process->task_dir, &stat))
            pm_thread_read_kernel_stack(thread, snapshot->process->task_dir);
        thread->state = thread->run.state;
    }
    return drop_exited(snapshot, error);
}

void pm_snapshot_read_held(PmSnapshot *snapshot, const PmMaps *maps, gsize reach)
{
    pm_stagers_begin_pass(&snapshot->stagers, maps);
    for (guint i = 0; i < snapshot->threads->len; i++) {
        PmThread *thread = snapshot->threads->pdata[i];
        if (!pm_thread_read_resting_registers(thread, snapshot->process->task_dir))
            continue;
        if (reach > 0) {
            PmStackCopier copier = {snapshot->process, maps, thread};
            thread->reach = reach;
            pm_stack_copier_stage(&copier, thread->registers.value[pm_arch.sp], 0);
            pm_stack_copier_commit(&copier);
        }
        pm_stagers_stage_resting(&snapshot->stagers, thread, &thread->regions[PM_REGION_IN_USE]);
        pm_stagers_commit(&snapshot->stagers, thread);
    }
}

gboolean pm_snapshot_check(PmSnapshot *snapshot, GError **error)
{
    return pm_process_check(snapshot->process, error);
}

/* Unless `is_decided`, the new thread's state is its own. */
static PmThread *copy_anew(PmSnapshot *snapshot, const PmMaps *maps, PmThread *thread,
                           gboolean is_decided)
{
    PmThread *again = pm_thread_create(thread->tid);
    again->descriptor = thread->descriptor;
    again->reach = thread->reach;
    again->other_stack = thread->other_stack;
    again->wants_kernel = thread->wants_kernel;
    again->only_running = thread->only_running;
    again->recent_cpu_time = thread->recent_cpu_time;
    again->counted_cpu_time = thread->counted_cpu_time;
    again->exists = TRUE;
    again->is_decided = is_decided;
    again->state = thread->state;
    again->pause = thread->pause;
    again->run.awake_waits = thread->run.awake_waits;
    again->rest = is_decided ? again->rest : thread->rest;
    PmPass pass = snapshot->pass;
    pass.maps = maps;
    pass.bytes = 0;
    if (!pm_pass_run(snapshot->tracer, &pass, &again, 1, NULL))
        pm_thread_drop_copy(again);
    thread->pause = again->pause;
    return again;
}

PmThread *pm_snapshot_copy_again(PmSnapshot *snapshot, const PmMaps *maps, PmThread *thread)
{
    /* To spare a long call is worth more than this copy. */
    if (pm_now() < thread->spared_until)
        return pm_thread_create(thread->tid);
    return copy_anew(snapshot, maps, thread, FALSE);
}

gboolean pm_snapshot_retake(PmSnapshot *snapshot, const PmMaps *maps, PmThread *thread)
{
    PmThread *again = copy_anew(snapshot, maps, thread, TRUE);
    /* A thread that has begun to wait is no longer the sample that was drawn. */
    gboolean taken = again->copied && again->state == thread->state;
    if (taken) {
        PmThread old = *thread;
        *thread = *again;
        *again = old;
    }
    pm_thread_destroy(again);
    return taken;
}
