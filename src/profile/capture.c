#include "profile/capture.h"

#include "base/clock.h"

#include <math.h>

const char *pm_state_name(PmState state)
{
    static const char *const names[PM_STATE_COUNT] = {"running", "sleeping", "blocked", "stopped",
                                                      "queued"};
    return state < PM_STATE_COUNT ? names[state] : NULL;
}

PmSample pm_sample_unsampled(PmPool *pool, const char *name, const char *experiments, double cpu)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){PM_UNSAMPLED}));
    return (PmSample){0, name, PM_STATE_RUNNING, experiments, pm_pool_stack(pool, frames, TRUE),
                      0, cpu};
}

int pm_heap_figures_used(const gint64 figure[PM_HEAP_FIGURE_COUNT])
{
    for (int i = PM_HEAP_NATIVE_COUNT; i < PM_HEAP_FIGURE_COUNT; i++)
        if (figure[i] != PM_UNKNOWN)
            return PM_HEAP_FIGURE_COUNT;
    return PM_HEAP_NATIVE_COUNT;
}

static const struct {
    const char *name, *title;
} figures[PM_HEAP_FIGURE_COUNT] = {
    {"rss_bytes", "resident"},
    {"anonymous_bytes", "anonymous"},
    {"swap_bytes", "swapped out"},
    {"arenas", "arenas"},
    {"system_bytes", "heap from the system"},
    {"mmapped_bytes", "heap mapped apart"},
    {"in_use_bytes", "heap in use"},
    {"free_bytes", "heap free"},
    {"managed_bytes", "managed heap"},
    {"gen0_bytes", "generation 0"},
    {"gen1_bytes", "generation 1"},
    {"gen2_bytes", "generation 2"},
    {"large_object_bytes", "large object heap"},
    {"pinned_object_bytes", "pinned object heap"},
};

const char *pm_heap_figure_name(PmHeapFigure figure)
{
    return figures[figure].name;
}

const char *pm_heap_figure_title(PmHeapFigure figure)
{
    return figures[figure].title;
}

char *pm_signal_name(int number)
{
    const char *name = sigabbrev_np(number);
    return name ? g_strconcat("SIG", name, NULL) : g_strdup_printf("signal %d", number);
}

PmOrigin *pm_origin_create(PmId id, int pid, const char *program, json_t *labels)
{
    PmOrigin *origin = g_rc_box_new(PmOrigin);
    *origin = (PmOrigin){id, pid, g_utf8_make_valid(program, -1), json_incref(labels)};
    return origin;
}

static void origin_deinit(void *data)
{
    PmOrigin *origin = data;
    g_free(origin->program);
    json_decref(origin->labels);
}

void pm_origin_unref(PmOrigin *origin)
{
    g_rc_box_release_full(origin, origin_deinit);
}

PmId pm_origin_label_id(const PmOrigin *origin, const char *key)
{
    GChecksum *fields = pm_id_begin();
    pm_id_add_text(fields, pm_json_text(origin->labels, key));
    return pm_id_finish(fields);
}

PmCapture *pm_capture_create(PmOrigin *origin)
{
    PmCapture *capture = g_new0(PmCapture, 1);
    capture->origin = g_rc_box_acquire(origin);
    capture->weight = capture->instants = 1;
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        capture->heap.figure[i] = PM_UNKNOWN;
    capture->samples = g_array_new(FALSE, FALSE, sizeof(PmSample));
    capture->usage = g_array_new(FALSE, FALSE, sizeof(PmUsageRow));
    return capture;
}

void pm_capture_destroy(PmCapture *capture)
{
    pm_origin_unref(capture->origin);
    g_array_unref(capture->samples);
    g_array_unref(capture->usage);
    g_clear_pointer(&capture->waits, g_array_unref);
    g_clear_pointer(&capture->lock_samples, g_array_unref);
    if (capture->dump)
        g_array_unref(capture->dump->allocations);
    g_free(capture->dump);
    g_free(capture);
}

PmHeapDump *pm_capture_add_dump(PmCapture *capture, const char *experiments, gint64 sample_bytes)
{
    capture->dump = g_new(PmHeapDump, 1);
    *capture->dump = (PmHeapDump){experiments, CLAMP(sample_bytes, 1, PM_MAX_LIVE),
                                  g_array_new(FALSE, FALSE, sizeof(PmAllocation))};
    return capture->dump;
}

void pm_heap_dump_add(PmHeapDump *dump, const PmStack *stack, double objects, double bytes)
{
    if (!(bytes >= 0.5))
        return;
    PmAllocation allocation = {stack, llround(fmin(fmax(objects, 1), PM_MAX_LIVE)),
                               llround(fmin(bytes, PM_MAX_LIVE))};
    g_array_append_val(dump->allocations, allocation);
}

GPtrArray *pm_capture_list_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)pm_capture_destroy);
}

double pm_sample_seconds(gint64 period, double weight)
{
    return weight * (period > 0 ? (double)period / PM_SECOND : 1);
}

double pm_capture_sample_seconds(const PmCapture *capture, PmState state)
{
    return pm_sample_seconds(capture->period, capture->weight) /
           (state == PM_STATE_RUNNING ? capture->instants : 1);
}
