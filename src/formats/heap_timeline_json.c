#include "formats/heap_timeline_json.h"

#include "base/clock.h"
#include "protocol/capture_json.h"

#include <math.h>

static json_t *whole(double value)
{
    return isnan(value) ? json_null() : json_integer(llround(fmin(value, 0x1p62)));
}

static json_t *site_to_json(const PmHeapTimeline *timeline, const PmAllocationSite *site)
{
    PmLiveSize levels[PM_MAX_MOMENTS];
    pm_allocation_site_levels(site, levels);
    json_t *series = json_array(), *frames = json_array();
    for (guint i = 0; i < timeline->moments->len; i++)
        json_array_append_new(series, whole(levels[i].bytes));
    for (guint i = 0; i < site->stack->depth; i++)
        json_array_append_new(frames, pm_frame_to_json(site->stack->frames[i]));
    return json_pack("{ss so so so so so so sb so}", "fate", pm_trend_name(site->trend), "bytes",
                     whole(site->last.bytes), "objects", whole(site->last.objects), "peak_bytes",
                     whole(site->peak), "allocated_bytes",
                     whole(site->allocated > 0 ? site->allocated : NAN), "growth_bytes_per_hour",
                     whole(site->per_hour), "series", series, "complete", site->stack->complete,
                     "frames", frames);
}

static json_t *heading_to_json(const PmHeapTimeline *timeline)
{
    const PmPoint *moments = (const PmPoint *)timeline->moments->data;
    json_t *dumps = json_array();
    for (guint i = 0; i < timeline->moments->len; i++)
        json_array_append_new(dumps, json_pack("{sI so}", "time_us", (json_int_t)moments[i].time_us,
                                               "bytes", whole(moments[i].value)));
    g_autofree char *program = g_utf8_make_valid(timeline->program, -1);
    return json_pack("{si ss so ss sI so sb so so so}", "version", 1, "type", "heap", "pid",
                     whole(timeline->pid > 0 ? (double)timeline->pid : NAN), "program", program,
                     "sample_bytes", (json_int_t)timeline->sample_bytes, "min_age_us",
                     whole((double)pm_microseconds(timeline->min_age)), "at_exit",
                     timeline->has_exit, "bytes", whole(moments[timeline->moments->len - 1].value),
                     "peak_bytes", whole(moments[pm_heap_timeline_peak(timeline)].value), "dumps",
                     dumps);
}

void pm_heap_timeline_write_json(GString *out, const PmHeapTimeline *timeline)
{
    pm_json_open_object(out, heading_to_json(timeline));
    g_string_append(out, ", \"allocations\": [");
    for (guint i = 0; i < timeline->sites->len; i++) {
        g_autoptr(json_t) site = site_to_json(timeline, timeline->sites->pdata[i]);
        pm_json_append_line(g_string_append(out, i > 0 ? ",\n" : "\n"), site);
    }
    g_string_append(out, "\n]}\n");
}
