#include "sampler/sampler.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "capture/stop.h"
#include "heap/allocator/heap_figures.h"
#include "heap/profile/live_dumps.h"
#include "profile/experiments.h"
#include "profile/lock_samples.h"
#include "runtime/frames.h"
#include "runtime/runtime.h"
#include "sampler/engines.h"
#include "tags/process_tags.h"
#include "tags/tag_finder.h"

#include <sys/resource.h>

enum { EXEC_TRIES = 4 };

struct PmSampler {
    const PmSamplerSettings *settings;
    PmPool *pool;
    PmBinaries *binaries;
    PmTracer *tracer;
    PmDeferredNames *deferred_names;
    gboolean defers_names;
};

struct PmTarget {
    PmEngineInput input;
    PmProcess *process;
    PmOrigin *origin;
    char *fixed_experiments;
    PmTagFinder *tag_finder;
    PmTagReader *tag_reader;
    PmWaitReader *wait_reader; /* a burst has none in its input; may be NULL */
    PmRequestReader request_reader;
    char *experiments; /* as of the last capture, but for variables */
    gboolean has_runtime_stager;
    PmSamplerSettings burst_settings; /* a shallow copy */
};

PmSampler *pm_sampler_create(const PmSamplerSettings *settings, PmPool *pool)
{
    /* This process is about to hold other programs' stacks, which must not reach a disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 2 * PM_MAX_THREADS));
    setrlimit(RLIMIT_NOFILE, &files);

    PmSampler *sampler = g_new(PmSampler, 1);
    *sampler = (PmSampler){settings, pool, pm_binaries_create(settings->debug_dirs),
                           pm_tracer_create(), pm_deferred_names_create(pool)};
    return sampler;
}

void pm_sampler_destroy(PmSampler *sampler)
{
    pm_tracer_destroy(sampler->tracer);
    pm_deferred_names_destroy(sampler->deferred_names);
    pm_binaries_destroy(sampler->binaries);
    g_free(sampler);
}

PmBinaries *pm_sampler_binaries(const PmSampler *sampler)
{
    return sampler->binaries;
}

void pm_sampler_defer_names(PmSampler *sampler)
{
    sampler->defers_names = TRUE;
}

PmDeferredNames *pm_sampler_deferred_names(const PmSampler *sampler)
{
    return sampler->deferred_names;
}

static PmProcess *open_traceable(int pid, GError **error)
{
    g_autoptr(PmProcess) process = pm_process_open(pid, error);
    if (!process || !pm_stop_check_allowed(error) || !pm_process_check_untraced(process, error))
        return NULL;
    return g_steal_pointer(&process);
}

gboolean pm_sampler_check_any(const GArray *pids, GError **error)
{
    gboolean any = FALSE;
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(PmProcess) process = open_traceable(g_array_index(pids, int, i), &problem);
        any |= process != NULL;
        if (!any && i + 1 == pids->len)
            g_propagate_error(error, g_steal_pointer(&problem));
        else if (problem)
            pm_log_once("%s", problem->message);
    }
    return any;
}

PmTarget *pm_target_open(PmSampler *sampler, int pid, GError **error)
{
    PmProcess *process = open_traceable(pid, error);
    if (!process)
        return NULL;
    PmTarget *target = g_new(PmTarget, 1);
    *target = (PmTarget){
        .input = {sampler->settings, sampler->pool, pm_space_create(process, sampler->binaries),
                  pm_snapshot_create(process, sampler->tracer, sampler->settings->kernel)},
        .process = process,
        .origin = pm_tags_origin(sampler->settings, process),
        .tag_reader = pm_tag_reader_create(process),
    };
    target->tag_finder =
        pm_tag_finder_create(target->input.space, sampler->settings->experiment_vars);
    target->request_reader = (PmRequestReader){target->input.space, sampler->settings->request_var};
    pm_snapshot_add_stager(target->input.snapshot, pm_tag_reader_stager(target->tag_reader));
    if (sampler->defers_names)
        pm_space_defer_names(target->input.space, sampler->deferred_names);
    if (sampler->settings->only_running)
        pm_snapshot_keep_only_running(target->input.snapshot);
    else
        target->input.waits = target->wait_reader = pm_wait_reader_create(
            target->input.space,
            sampler->settings->engine == PM_ENGINE_ATTACH ? NULL : target->input.snapshot,
            sampler->pool);
    return target;
}

void pm_target_close(PmTarget *target)
{
    pm_snapshot_destroy(target->input.snapshot);
    pm_goroutine_copier_destroy(target->input.goroutines);
    g_clear_pointer(&target->wait_reader, pm_wait_reader_destroy);
    pm_tag_reader_destroy(target->tag_reader);
    pm_tag_finder_destroy(target->tag_finder);
    pm_space_destroy(target->input.space);
    pm_process_close(target->process);
    pm_origin_unref(target->origin);
    g_free(target->fixed_experiments);
    g_free(target->experiments);
    g_free(target);
}

gboolean pm_target_is_current(PmTarget *target)
{
    return pm_process_check(target->process, NULL);
}

/* `common` is the process's set, and belongs to the pool, as the result does. */
static const char *experiments_of(const PmEngineInput *input, const PmThread *thread,
                                  const char *common)
{
    const char *own[] = {thread->global_experiments, thread->local_experiments};
    if (!own[0] && !own[1])
        return common;
    g_autofree char *set = g_strdup(common);
    for (gsize i = 0; i < G_N_ELEMENTS(own); i++) {
        g_autoptr(GError) error = NULL;
        if (own[i] && !*set) {
            g_free(set);
            set = g_strdup(own[i]);
        } else if (own[i] && !pm_experiments_add(&set, own[i], &error)) {
            pm_log_once("ignoring a thread's experiments in process %d: %s",
                        pm_space_process(input->space)->pid, error->message);
        }
    }
    return pm_pool_text(input->pool, set);
}

/* The stack of a thread that has none in user space, or that could not be copied. */
static const PmStack *stand_in_for(const PmEngineInput *input, const PmThread *thread)
{
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(PmSite));
    const PmStack *kernel =
        pm_frames_name(input->space, input->pool,
                       thread->is_kernel_worker ? thread->kernel_stack : NULL, none, TRUE);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < kernel->depth; i++)
        g_ptr_array_add(frames, (void *)kernel->frames[i]);
    PmFrame root = {thread->is_io_worker       ? "[io_uring worker]"
                    : thread->is_kernel_worker ? "[kernel worker]"
                                               : "[not stopped]"};
    g_ptr_array_add(frames, (void *)pm_pool_frame(input->pool, &root));
    if (!thread->is_kernel_worker)
        pm_log_once("some samples of process %d are under [not stopped]: %s",
                    pm_space_process(input->space)->pid,
                    thread->spared_for > 0 ? "a stop would undo a long system call"
                    : thread->run.state == PM_STATE_QUEUED
                        ? "a thread did not get a CPU in time"
                        : "a thread could not be copied without holding it up");
    return pm_pool_stack(input->pool, frames, thread->is_kernel_worker);
}

static void add_samples(const PmEngineInput *input, const char *experiments, PmCapture *capture)
{
    const GPtrArray *threads = pm_snapshot_threads(input->snapshot);
    experiments = pm_pool_text(input->pool, experiments);
    const PmStack *none = pm_pool_stack(input->pool, NULL, TRUE);
    for (guint i = 0; i < threads->len; i++) {
        const PmThread *thread = threads->pdata[i];

        PmSample sample = {
            .tid = thread->tid,
            .name = pm_pool_text(input->pool, thread->name),
            .state = thread->state,
            .experiments = experiments_of(input, thread, experiments),
            .stack = thread->stack
                         ?: pm_thread_is_skipped(thread) ? none
                                                         : stand_in_for(input, thread),
            .count = 1,
            .holds_gil = thread->holds_gil,
        };
        g_array_append_val(capture->samples, sample);
    }
}

gboolean pm_sampler_await_instant(PmSampler *sampler, const GPtrArray *targets,
                                  PmPreemptDelay *delay, GError **error)
{
    g_autoptr(GPtrArray) passes = g_ptr_array_sized_new(targets->len);
    for (guint i = 0; i < targets->len && sampler->settings->engine != PM_ENGINE_ATTACH; i++) {
        const PmEngineInput *input = &((PmTarget *)targets->pdata[i])->input;
        g_ptr_array_add(passes, pm_snapshot_begin(input->snapshot, pm_space_maps(input->space)));
    }
    return pm_preempt_timer_run(sampler->tracer, (PmPass **)passes->pdata, passes->len, delay,
                                error);
}

const PmTracer *pm_sampler_tracer(const PmSampler *sampler)
{
    return sampler->tracer;
}

gint64 pm_sampler_cpu_time(const PmSampler *sampler)
{
    return pm_cpu_time(RUSAGE_SELF) + pm_tracer_cpu_time(sampler->tracer);
}

/* A library that was loaded since the last capture can bring variables, or a runtime. */
static void update_stagers(PmTarget *target)
{
    PmEngineInput *input = &target->input;
    const GArray *variables = pm_tag_finder_update(target->tag_finder);
    input->has_tags = variables->len > 0;
    if (pm_tag_reader_set(target->tag_reader, variables))
        pm_snapshot_forget(input->snapshot);
    PmRuntime *runtime = pm_runtime_of(input->space);
    if (runtime->type->stage && !target->has_runtime_stager) {
        pm_snapshot_add_stager(input->snapshot, &runtime->stager);
        pm_snapshot_forget(input->snapshot);
        target->has_runtime_stager = TRUE;
    }
    if (input->searched_for_go == 0)
        pm_engine_find_go(input, target->process->entry_point);
}

static gboolean await_lone_instant(const PmEngineInput *input, GError **error)
{
    if (!pm_snapshot_begin_lone(input->snapshot, pm_space_maps(input->space), error))
        return FALSE;
    if (input->waits)
        pm_wait_reader_watch(input->waits, pm_snapshot_threads(input->snapshot));
    return pm_snapshot_await_lone(input->snapshot, error);
}

static PmCapture *capture_target(PmTarget *target, gboolean is_lone, gboolean with_heap,
                                 GError **error)
{
    PmEngineInput *input = &target->input;
    gboolean has_new_maps = is_lone || !pm_space_keep_maps(input->space);
    if (has_new_maps && !pm_space_refresh(input->space, error))
        return NULL;
    if (!target->fixed_experiments)
        target->fixed_experiments = pm_tags_fixed_experiments(input->settings, input->space);
    g_free(target->experiments);
    target->experiments = g_strdup(target->fixed_experiments);
    pm_tags_add_from_files(input->settings, target->process, &target->experiments);
    if (has_new_maps)
        update_stagers(target);
    if (is_lone && input->settings->engine != PM_ENGINE_ATTACH && !await_lone_instant(input, error))
        return NULL;

    g_autoptr(PmCapture) capture = pm_capture_create(target->origin);
    capture->time_us = g_get_real_time();
    if (!pm_engine_run(input, capture, error))
        return NULL;
    add_samples(input, target->experiments, capture);
    if (capture->waits)
        pm_lock_samples_derive(capture, input->pool);
    if (with_heap) {
        PmHeap heap = capture->heap;
        pm_heap_figures_read(input->settings, input->space, &heap);
        if (pm_process_check(target->process, NULL))
            capture->heap = heap;
    }
    return g_steal_pointer(&capture);
}

PmCapture *pm_target_capture(PmTarget *target, gboolean with_heap, GError **error)
{
    return capture_target(target, FALSE, with_heap, error);
}

void pm_target_begin_burst(PmTarget *target, PmDeferredNames *names)
{
    pm_space_defer_names(target->input.space, names);
    target->burst_settings = *target->input.settings;
    target->burst_settings.engine = PM_ENGINE_NATIVE;
    target->input.settings = &target->burst_settings;
    target->input.waits = NULL;
    if (target->wait_reader)
        pm_wait_reader_end_watch(target->wait_reader);
    pm_snapshot_keep_only_running(target->input.snapshot);
}

/* Those of the process as a whole. Its global variables were read with the threads. */
static const char *process_experiments(const PmTarget *target)
{
    const PmEngineInput *input = &target->input;
    g_autofree char *set = g_strdup(target->experiments);
    const GPtrArray *threads = pm_snapshot_threads(input->snapshot);
    const char *global = NULL;
    for (guint i = 0; !global && i < threads->len; i++)
        global = ((const PmThread *)threads->pdata[i])->global_experiments;
    if (global)
        pm_experiments_add(&set, global, NULL);
    return pm_pool_text(input->pool, set);
}

PmCounters *pm_target_counters(PmTarget *target, gboolean is_full)
{
    PmCounters *counters = target->experiments ? pm_counters_read(target->process, is_full) : NULL;
    if (!counters)
        return NULL;
    counters->requests = pm_request_counts_read(
        &target->request_reader, pm_tag_finder_requests_pointers(target->tag_finder));
    counters->origin = target->origin->id;
    counters->experiments = g_strdup(process_experiments(target));
    return counters;
}

const PmProcess *pm_target_process(const PmTarget *target)
{
    return target->process;
}

static void take_dump(const PmTarget *target, PmHeapDumpRequest *request)
{
    const PmEngineInput *input = &target->input;
    g_autoptr(GError) error = NULL;
    g_autoptr(PmHeapTimeline) timeline = pm_heap_timeline_create();
    g_autoptr(PmHeapSource) source =
        pm_heap_source_open(input->settings, input->space, input->pool, &error);
    if (source) {
        pm_heap_source_skip(source, request->since_us);
        if (pm_heap_source_collect(source, 1, timeline, &error) &&
            pm_space_confirm(input->space, &error) && timeline->dumps > 0)
            request->capture =
                pm_heap_timeline_capture(timeline, 0, target->origin, process_experiments(target));
        request->pause = pm_heap_source_pause(source);
    }
    if (request->capture) {
        request->capture->engine = "jemalloc";
        request->capture->pause = request->pause;
    } else if (!source && pm_error_is(error, PM_ERROR_NOT_FOUND)) {
        pm_log_once("there is no heap profile of the processes that do not run on jemalloc");
    } else if (error && !pm_error_is(error, PM_ERROR_GONE)) {
        pm_log_once("no heap profile of process %d: %s", target->process->pid, error->message);
    }
}

PmCapture *pm_sampler_capture(PmSampler *sampler, int pid, PmHeapDumpRequest *dump, PmTarget **kept,
                              GError **error)
{
    for (int tries = 1;; tries++, pm_sleep(PM_MILLISECOND)) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(PmTarget) target = pm_target_open(sampler, pid, &problem);
        PmCapture *capture = target ? capture_target(target, TRUE, TRUE, &problem) : NULL;
        if (capture && dump)
            take_dump(target, dump);
        if (capture && kept)
            *kept = g_steal_pointer(&target);
        if (capture)
            return capture;
        if (!pm_error_is(problem, PM_ERROR_GONE) || tries == EXEC_TRIES) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return NULL;
        }
    }
}
