#include "formats/thread_traces.h"

static void thread_destroy(void *data)
{
    g_autofree PmThreadTrace *thread = data;
    g_free(thread->name);
    g_array_unref(thread->spans);
}

PmThreadTraces *pm_thread_traces_create(void)
{
    PmThreadTraces traces = {g_ptr_array_new_with_free_func(thread_destroy),
                             g_hash_table_new(g_str_hash, g_str_equal)};
    return g_memdup2(&traces, sizeof traces);
}

void pm_thread_traces_destroy(PmThreadTraces *traces)
{
    g_hash_table_unref(traces->by_name);
    g_ptr_array_unref(traces->threads);
    g_free(traces);
}

/* CPU time with no sample has no thread's ID. */
static PmThreadTrace *find_thread(PmThreadTraces *traces, const PmCapture *capture,
                                  const PmSample *sample)
{
    g_autofree char *name =
        sample->tid == 0 ? g_strdup_printf(PM_UNSAMPLED " in process %d", capture->origin->pid)
                         : g_strdup_printf("%s (%d) in process %d", sample->name, sample->tid,
                                           capture->origin->pid);
    PmThreadTrace *thread = g_hash_table_lookup(traces->by_name, name);
    if (!thread) {
        thread = g_new(PmThreadTrace, 1);
        *thread =
            (PmThreadTrace){g_steal_pointer(&name), g_array_new(FALSE, FALSE, sizeof(PmTraceSpan))};
        g_ptr_array_add(traces->threads, thread);
        g_hash_table_insert(traces->by_name, thread->name, thread);
    }
    return thread;
}

void pm_thread_traces_add(PmThreadTraces *traces, const PmCapture *capture, PmType type)
{
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        double seconds =
            pm_type_includes(type, sample->state) ? pm_sample_value(capture, sample, type) : 0;
        if (seconds == 0)
            continue;
        PmThreadTrace *thread = find_thread(traces, capture, sample);
        GArray *spans = thread->spans;
        if (spans->len == 0 ||
            g_array_index(spans, PmTraceSpan, spans->len - 1).stack != sample->stack)
            g_array_append_val(spans, (PmTraceSpan){sample->stack});
        g_array_index(spans, PmTraceSpan, spans->len - 1).seconds += seconds;
        thread->seconds += seconds;
    }
}
