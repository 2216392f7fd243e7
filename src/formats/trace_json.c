#include "formats/trace_json.h"

#include "base/clock.h"
#include "protocol/capture_json.h"

#include <math.h>

static void set_amount(json_t *object, const char *prefix, PmLiveSize amount)
{
    g_autofree char *calls = g_strconcat(prefix, "calls", NULL);
    g_autofree char *bytes = g_strconcat(prefix, "bytes", NULL);
    json_object_set_new(object, calls, pm_json_whole(amount.objects));
    json_object_set_new(object, bytes, pm_json_whole(amount.bytes));
}

static json_t *trace_to_json(const PmTraceRun *run, const PmTrace *trace)
{
    json_t *object =
        json_pack("{sI si ss ss so ss? sI sI sI so}", "trace", (json_int_t)trace->id, "pid",
                  trace->pid, "program", trace->program, "ending", pm_ending_names[trace->ending],
                  "status", pm_json_whole(trace->status >= 0 ? (double)trace->status : NAN), "note",
                  trace->note, "began_us", (json_int_t)(trace->began / PM_MICROSECOND), "ended_us",
                  (json_int_t)(trace->ended / PM_MICROSECOND), "sample_bytes",
                  (json_int_t)trace->sample_bytes, "peak_bytes",
                  pm_json_whole(trace->peak_bytes >= 0 ? trace->peak_bytes : NAN));
    set_amount(object, "", trace->allocated);
    set_amount(object, "leaked_",
               run->filter ? (PmLiveSize){NAN, NAN}
                           : pm_trace_amount(trace, PM_ALLOCATIONS_LEAKED, FALSE));
    return object;
}

static json_t *site_to_json(const PmRankedSite *ranked)
{
    static const char *const prefixes[] = {"", "leaked_", "held_", "temporary_", "peak_"};
    const PmTraceSite *site = ranked->site;
    json_t *object = json_pack("{sI si ss so}", "trace", (json_int_t)ranked->trace->id, "pid",
                               ranked->trace->pid, "class", pm_site_class_names[site->class],
                               "growth_bytes_per_hour", pm_json_whole(site->per_hour));
    for (PmAllocations which = 0; which < G_N_ELEMENTS(prefixes); which++)
        set_amount(object, prefixes[which], pm_site_amount(site, which));
    json_object_update_new(object, json_pack("{sb so}", "complete", site->stack->complete, "frames",
                                             pm_frames_to_json(site->stack)));
    return object;
}

static json_t *histogram_to_json(const PmTraceRun *run, const PmTraceSelection *selection,
                                 PmAxis axis)
{
    g_autoptr(GArray) bars = pm_trace_histogram(run, selection, axis);
    json_t *all = json_array();
    for (guint i = 0; i < bars->len; i++) {
        const PmHistogramBar *bar = &g_array_index(bars, PmHistogramBar, i);
        gboolean is_size = axis == PM_AXIS_SIZE;
        double unit = bar->below < 0 ? NAN : is_size ? 1 : (double)PM_MICROSECOND;
        json_t *object = json_pack(
            "{so so}", is_size ? "from_bytes" : "from_us", pm_json_whole((double)bar->from / unit),
            is_size ? "below_bytes" : "below_us", pm_json_whole((double)bar->below / unit));
        set_amount(object, "", bar->amount);
        json_array_append_new(all, object);
    }
    return all;
}

void pm_trace_write_json(GString *out, const PmTraceRun *run, const PmTraceSelection *selection)
{
    json_t *traces = json_array();
    for (guint i = 0; i < run->traces->len; i++)
        json_array_append_new(traces, trace_to_json(run, run->traces->pdata[i]));
    pm_json_open_object(
        out, json_pack("{si ss ss sI ss ss? so so so so}", "version", 1, "type", "heap-trace",
                       "command", run->command, "time_us", (json_int_t)run->started_us, "selection",
                       pm_allocations_names[selection->which], "filter", run->filter,
                       "undecided_calls", pm_json_whole(run->undecided.objects), "traces", traces,
                       "sizes", histogram_to_json(run, selection, PM_AXIS_SIZE), "lifetimes",
                       histogram_to_json(run, selection, PM_AXIS_LIFETIME)));
    g_string_append(out, ", \"sites\": [");
    g_autoptr(GArray) ranked = pm_trace_rank_sites(run, selection);
    for (guint i = 0; i < ranked->len; i++) {
        g_autoptr(json_t) site = site_to_json(&g_array_index(ranked, PmRankedSite, i));
        pm_json_append_line(g_string_append(out, i > 0 ? ",\n" : "\n"), site);
    }
    g_string_append(out, "\n]}\n");
}
