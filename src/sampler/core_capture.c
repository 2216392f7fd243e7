#include "sampler/core_capture.h"

#include "heap/allocator/heap_figures.h"
#include "profile/labels.h"
#include "profile/lock_samples.h"
#include "sampler/engines.h"
#include "tags/process_tags.h"
#include "waits/futex.h"

/* The host that reads a core need not be the one that wrote it, so there is no label for that. */
static PmOrigin *create_origin(const PmSamplerSettings *settings, const PmProcess *process)
{
    g_autofree char *service = g_path_get_basename(process->program);
    g_autofree char *pid = g_strdup_printf("%d", process->pid);
    g_autoptr(json_t) labels = json_object();
    pm_labels_set(labels, "service", service);
    pm_labels_set(labels, "pid", pid);
    json_object_update(labels, settings->labels);
    GChecksum *fields = pm_id_begin();
    pm_id_add_number(fields, process->pid);
    pm_id_add_text(fields, process->program);
    return pm_origin_create(pm_id_finish(fields), process->pid, process->program, labels);
}

static GPtrArray *list_threads(const PmMemorySnapshot *snapshot)
{
    GPtrArray *threads = g_ptr_array_new_with_free_func((GDestroyNotify)pm_thread_destroy);
    for (guint i = 0; i < snapshot->threads->len; i++) {
        const PmFrozenThread *kept = &g_array_index(snapshot->threads, PmFrozenThread, i);
        PmThread *thread = pm_thread_create(kept->tid);
        thread->registers = kept->registers;
        thread->descriptor.thread_pointer = kept->thread_pointer;
        /* Such a kernel has left no sign of a call, so the arguments must speak for themselves. */
        thread->rest.call = pm_syscall_of(
            kept->in_syscall || pm_arch.restarts_before_stop ? PM_UNKNOWN_SYSCALL : -1,
            &kept->registers);
        g_strlcpy(thread->name, kept->name, sizeof thread->name);
        g_ptr_array_add(threads, thread);
    }
    return threads;
}

static void add_samples(const PmEngineInput *input, const GPtrArray *threads, PmCapture *capture)
{
    g_autofree char *experiments = pm_tags_fixed_experiments(input->settings, input->space);
    for (guint i = 0; i < threads->len; i++) {
        const PmThread *thread = threads->pdata[i];
        PmSample sample = {
            .tid = thread->tid,
            .name = *thread->name ? pm_pool_text(input->pool, thread->name) : NULL,
            .state = PM_STATE_UNKNOWN,
            .experiments = pm_pool_text(input->pool, experiments),
            .stack = thread->stack,
            .count = 1,
            .holds_gil = thread->holds_gil,
        };
        g_array_append_val(capture->samples, sample);
    }
}

PmCapture *pm_core_capture(const PmSamplerSettings *settings, const PmCoreSource *source,
                           PmPool *pool, GError **error)
{
    g_autoptr(PmHeapTarget) target = pm_heap_target_open_core(settings, source, error);
    if (!target)
        return NULL;
    g_autoptr(PmWaitReader) waits = pm_wait_reader_create(target->space, NULL, pool);
    PmEngineInput input = {settings, pool, target->space, .waits = waits};
    g_autoptr(PmOrigin) origin = create_origin(settings, target->process);
    g_autoptr(PmCapture) capture = pm_capture_create(origin);
    g_autoptr(GPtrArray) threads = list_threads(target->core);
    gboolean is_unwound = pm_engine_run_on_core(&input, threads, capture, error);
    g_clear_pointer(&input.goroutines, pm_goroutine_copier_destroy);
    if (!is_unwound)
        return NULL;
    add_samples(&input, threads, capture);
    pm_lock_samples_derive(capture, pool);
    pm_heap_figures_read(settings, target->space, &capture->heap);
    capture->time_us = pm_core_file_time_us(target->core_file);
    capture->signal = pm_core_file_signal(target->core_file);
    capture->pause = PM_UNKNOWN;
    return g_steal_pointer(&capture);
}
