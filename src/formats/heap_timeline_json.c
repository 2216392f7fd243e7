#include "formats/heap_timeline_json.h"

#include "base/clock.h"
#include "protocol/capture_json.h"

#include <math.h>

static json_t *site_to_json(const PmHeapTimeline *timeline, const PmAllocationSite *site)
{
    PmLiveSize levels[PM_MAX_MOMENTS];
    pm_allocation_site_levels(site, levels);
    json_t *series = json_array();
    for (guint i = 0; i < timeline->moments->len; i++)
        json_array_append_new(series, pm_json_whole(levels[i].bytes));
    gboolean has_allocated = site->allocated.objects > 0;
    return json_pack("{ss so so so so so so so so sb so}", "fate", pm_trend_name(site->trend),
                     "bytes", pm_json_whole(site->last.bytes), "bytes_margin",
                     pm_json_whole(pm_allocation_site_margin(timeline, site, site->last)),
                     "objects", pm_json_whole(site->last.objects), "peak_bytes",
                     pm_json_whole(site->peak), "allocated_bytes",
                     pm_json_whole(has_allocated ? site->allocated.bytes : NAN), "calls",
                     pm_json_whole(has_allocated ? site->allocated.objects : NAN),
                     "growth_bytes_per_hour", pm_json_whole(site->per_hour), "series", series,
                     "complete", site->stack->complete, "frames", pm_frames_to_json(site->stack));
}

static json_t *totals_to_json(const PmHeapTimeline *timeline)
{
    double known = timeline->is_traced ? 0 : NAN;
    return json_pack("{sb so so so ss? ss?}", "exact_totals", timeline->is_traced, "calls",
                     pm_json_whole(timeline->allocated.objects + known), "allocated_bytes",
                     pm_json_whole(timeline->allocated.bytes + known), "objects",
                     pm_json_whole(timeline->min_age == 0 ? timeline->unfreed_calls + known : NAN),
                     "ending", timeline->ending, "note", timeline->note);
}

static json_t *heading_to_json(const PmHeapTimeline *timeline)
{
    const PmPoint *moments = (const PmPoint *)timeline->moments->data;
    json_t *dumps = json_array();
    for (guint i = 0; i < timeline->moments->len; i++)
        json_array_append_new(dumps, json_pack("{sI so}", "time_us", (json_int_t)moments[i].time_us,
                                               "bytes", pm_json_whole(moments[i].value)));
    g_autofree char *program = g_utf8_make_valid(timeline->program, -1);
    return json_pack("{si ss so ss sI so sb so so so}", "version", 1, "type", "heap", "pid",
                     pm_json_whole(timeline->pid > 0 ? (double)timeline->pid : NAN), "program",
                     program, "sample_bytes", (json_int_t)timeline->sample_bytes, "min_age_us",
                     pm_json_whole((double)pm_microseconds(timeline->min_age)), "at_exit",
                     timeline->has_exit, "bytes",
                     pm_json_whole(moments[timeline->moments->len - 1].value), "peak_bytes",
                     pm_json_whole(moments[pm_heap_timeline_peak(timeline)].value), "dumps", dumps);
}

static void write_open_object(GString *out, const PmHeapTimeline *timeline)
{
    json_t *heading = heading_to_json(timeline);
    json_object_update_new(heading, totals_to_json(timeline));
    pm_json_open_object(out, heading);
    g_string_append(out, ", \"allocations\": [");
    for (guint i = 0; i < timeline->sites->len; i++) {
        g_autoptr(json_t) site = site_to_json(timeline, timeline->sites->pdata[i]);
        pm_json_append_line(g_string_append(out, i > 0 ? ",\n" : "\n"), site);
    }
    g_string_append(out, "\n]");
}

void pm_heap_timelines_write_json(GString *out, const GPtrArray *timelines)
{
    write_open_object(out, timelines->pdata[0]);
    g_string_append(out, ", \"others\": [");
    for (guint i = 1; i < timelines->len; i++) {
        write_open_object(g_string_append(out, i > 1 ? ",\n" : "\n"), timelines->pdata[i]);
        g_string_append_c(out, '}');
    }
    g_string_append(out, "]}\n");
}
