#include "profile/capture.h"

#include "base/clock.h"

const char *pm_state_name(PmState state)
{
    static const char *const names[PM_STATE_COUNT] = {"running", "sleeping", "blocked", "stopped"};
    return names[state];
}

const char *pm_heap_figure_name(PmHeapFigure figure)
{
    static const char *const names[PM_HEAP_FIGURE_COUNT] = {
        "rss_bytes",    "anonymous_bytes", "swap_bytes",   "arenas",
        "system_bytes", "mmapped_bytes",   "in_use_bytes", "free_bytes",
    };
    return names[figure];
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

PmCapture *pm_capture_create(PmOrigin *origin)
{
    PmCapture *capture = g_new0(PmCapture, 1);
    capture->origin = g_rc_box_acquire(origin);
    capture->weight = 1;
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        capture->heap.figure[i] = PM_UNKNOWN;
    capture->samples = g_array_new(FALSE, FALSE, sizeof(PmSample));
    return capture;
}

void pm_capture_destroy(PmCapture *capture)
{
    pm_origin_unref(capture->origin);
    g_array_unref(capture->samples);
    g_free(capture);
}

GPtrArray *pm_capture_list_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)pm_capture_destroy);
}

double pm_sample_seconds(gint64 period, double weight)
{
    return weight * (period > 0 ? (double)period / PM_SECOND : 1);
}
