#include "protocol/capture_json.h"

#include "base/clock.h"
#include "profile/experiments.h"
#include "protocol/checks.h"
#include "protocol/usage_json.h"
#include "protocol/wait_json.h"

json_t *pm_heap_to_json(const PmHeap *heap)
{
    json_t *object = json_pack("{ss?}", "allocator", heap->allocator);
    for (int i = 0, used = pm_heap_figures_used(heap->figure); i < used; i++)
        json_object_set_new(object, pm_heap_figure_name(i),
                            heap->figure[i] < 0 ? json_null() : json_integer(heap->figure[i]));
    return object;
}

gboolean pm_heap_from_json(const json_t *encoded, PmPool *pool, PmHeap *heap, GError **error)
{
    heap->allocator = pm_pool_text(pool, pm_json_text(encoded, "allocator"));
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++) {
        json_t *figure = json_object_get(encoded, pm_heap_figure_name(i));
        if (!figure || json_is_null(figure))
            continue;
        heap->figure[i] = json_is_integer(figure) ? json_integer_value(figure) : -1;
        if (!pm_check_whole(pm_heap_figure_name(i), heap->figure[i], 0, G_MAXINT64, error))
            return FALSE;
    }
    return TRUE;
}

json_t *pm_frame_to_json(const PmFrame *frame)
{
    g_autofree char *address = frame->build_id ? g_strdup_printf("0x%lx", frame->address) : NULL;
    return json_pack("{ss ss? so ss? sb sb sb ss? ss? ss?}", "function", frame->function, "file",
                     frame->file, "line", frame->line > 0 ? json_integer(frame->line) : json_null(),
                     "module", frame->module, "inlined", frame->flags & PM_FRAME_INLINED,
                     "inferred", frame->flags & PM_FRAME_INFERRED, "kernel",
                     frame->flags & PM_FRAME_KERNEL, "build_id", frame->build_id, "address",
                     address, "runtime", frame->runtime);
}

/* Threads mostly share their stacks, so `encoded` keeps each stack's array for the next. */
static json_t *sample_to_json(const PmSample *sample, GHashTable *encoded)
{
    json_t *frames = g_hash_table_lookup(encoded, sample->stack);
    if (!frames) {
        frames = json_array();
        for (guint i = 0; i < sample->stack->depth; i++)
            json_array_append_new(frames, pm_frame_to_json(sample->stack->frames[i]));
        g_hash_table_insert(encoded, (void *)sample->stack, frames);
    }
    return json_pack("{si ss? ss? so* so sb sb sO}", "tid", sample->tid, "name", sample->name,
                     "state", pm_state_name(sample->state), "cpu_seconds",
                     sample->cpu > 0 ? json_real(sample->cpu) : NULL, "experiments",
                     pm_experiments_to_json(sample->experiments), "holds_gil", sample->holds_gil,
                     "complete", sample->stack->complete, "frames", frames);
}

/* NULL if there is none. */
static json_t *unsampled_to_json(const GArray *samples)
{
    json_t *list = NULL;
    for (guint i = 0; i < samples->len; i++) {
        const PmSample *sample = &g_array_index(samples, PmSample, i);
        if (sample->count > 0)
            continue;
        list = list ?: json_array();
        json_array_append_new(list, json_pack("{ss so sf}", "name", sample->name, "experiments",
                                              pm_experiments_to_json(sample->experiments),
                                              "cpu_seconds", sample->cpu));
    }
    return list;
}

static json_t *signal_to_json(const PmSignal *signal)
{
    g_autofree char *name = pm_signal_name(signal->number);
    g_autofree char *address =
        signal->has_address ? g_strdup_printf("0x%lx", signal->address) : NULL;
    return json_pack("{si ss si ss?}", "number", signal->number, "name", name, "tid", signal->tid,
                     "address", address);
}

static void amend_for_core(json_t *encoded, const PmCapture *capture)
{
    json_object_set_new(encoded, "pause_us", json_null());
    if (capture->time_us == PM_UNKNOWN)
        json_object_set_new(encoded, "time_us", json_null());
    json_object_set_new(encoded, "signal",
                        capture->signal.number != 0 ? signal_to_json(&capture->signal)
                                                    : json_null());
}

static json_t *holder_stacks_to_json(GHashTable *indexes)
{
    json_t *list = json_array();
    while (json_array_size(list) < g_hash_table_size(indexes))
        json_array_append_new(list, json_null());
    GHashTableIter next;
    g_hash_table_iter_init(&next, indexes);
    for (void *stack, *place; g_hash_table_iter_next(&next, &stack, &place);)
        json_array_set_new(list, GPOINTER_TO_UINT(place) - 1,
                           json_pack("{sb so}", "complete", ((const PmStack *)stack)->complete,
                                     "frames", pm_frames_to_json(stack)));
    return list;
}

json_t *pm_capture_to_json(const PmCapture *capture, PmType type)
{
    g_autoptr(GHashTable) encoded =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
    g_autoptr(GHashTable) waits = pm_waits_by_tid(capture->waits);
    g_autoptr(GHashTable) holder_stacks = g_hash_table_new(NULL, NULL);
    json_t *threads = json_array();
    json_int_t left_out = 0;
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        if (sample->count == 0 || !pm_type_includes(type, sample->state)) {
            left_out += sample->count;
            continue;
        }
        json_t *thread = sample_to_json(sample, encoded);
        json_object_set_new(
            thread, "waits_for",
            pm_wait_to_json(g_hash_table_lookup(waits, GINT_TO_POINTER(sample->tid)),
                            holder_stacks));
        json_array_append_new(threads, thread);
    }
    json_t *period = capture->period > 0 ? json_integer(pm_microseconds(capture->period)) : NULL;
    json_t *result =
        json_pack("{si ss sO sI ss sI so? so ss sI so so* so*}", "pid", capture->origin->pid,
                  "program", capture->origin->program, "labels", capture->origin->labels, "time_us",
                  (json_int_t)capture->time_us, "engine", capture->engine, "pause_us",
                  (json_int_t)pm_microseconds(capture->pause), "period_us", period, "heap",
                  pm_heap_to_json(&capture->heap), "type", pm_type_name(type), "left_out", left_out,
                  "threads", threads, "unsampled", unsampled_to_json(capture->samples), "usage",
                  pm_usage_rows_to_json(capture));
    json_object_set_new(result, "deadlocks",
                        capture->waits ? pm_deadlocks_to_json(capture->waits) : json_null());
    if (capture->waits && type != PM_TYPE_CPU)
        json_object_set_new(result, "holder_stacks", holder_stacks_to_json(holder_stacks));
    if (capture->pause == PM_UNKNOWN)
        amend_for_core(result, capture);
    return result;
}

json_t *pm_captures_to_json(const GPtrArray *captures, PmType type)
{
    json_t *list = json_array();
    for (guint i = 0; i < captures->len; i++)
        json_array_append_new(list, pm_capture_to_json(captures->pdata[i], type));
    return json_pack("{si so}", "version", 1, "captures", list);
}

json_t *pm_frames_to_json(const PmStack *stack)
{
    json_t *frames = json_array();
    for (guint i = 0; i < stack->depth; i++)
        json_array_append_new(frames, pm_frame_to_json(stack->frames[i]));
    return frames;
}
