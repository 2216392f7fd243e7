#include "accounting/meter.h"

#include "accounting/cpu_scaling.h"
#include "base/clock.h"
#include "profile/experiments.h"

#include <math.h>

/*
 * Requests cannot be placed in a span in which the process changed its experiments. Nor in any, if
 * it does so often: then two readings agree only by chance.
 */
enum { DOUBT_OF_A_CHANGE = 4, MOST_DOUBT = 64 };

struct PmMeter {
    PmCounters *before;
    PmCpuScaling *scaling;
    int doubt;
    int is_tagged; /* its threads have experiments of their own */
};

PmMeter *pm_meter_create(PmCounters *first, gint64 birth)
{
    if (birth != 0) {
        first->time = MIN(birth, first->time);
        first->cpu = 0;
        for (guint i = 0; i < first->threads->len; i++) {
            PmThreadCounters *thread = &g_array_index(first->threads, PmThreadCounters, i);
            thread->cpu = thread->queued = 0;
        }
    }
    PmMeter *meter = g_new(PmMeter, 1);
    *meter = (PmMeter){first, pm_cpu_scaling_create(NULL)};
    return meter;
}

void pm_meter_destroy(PmMeter *meter)
{
    pm_counters_destroy(meter->before);
    pm_cpu_scaling_destroy(meter->scaling);
    g_free(meter);
}

void pm_meter_note(PmMeter *meter, const PmCounters *counters)
{
    PmCounters *before = meter->before;
    if (before->requests.counts && before->origin == counters->origin &&
        before->requests.bytes == counters->requests.bytes)
        return;
    json_decref(before->requests.counts);
    before->requests =
        (PmRequestCounts){json_incref(counters->requests.counts), counters->requests.bytes};
    before->requests_at_cpu = counters->cpu;
    before->origin = counters->origin;
}

static double seconds_between(gint64 before, gint64 after)
{
    return before >= 0 && after > before ? (double)(after - before) / PM_SECOND : 0;
}

/* The kernel forgets it with each thread. For a process that has gone, there are only samples. */
static double queued_time(const PmSpan *span)
{
    const GArray *threads = span->after->threads;
    double seconds = 0;
    for (guint i = 0; threads && i < threads->len; i++) {
        const PmThreadCounters *after = &g_array_index(threads, PmThreadCounters, i);
        const PmThreadCounters *before = pm_counters_thread(span->before, after->tid);
        seconds += seconds_between(before ? before->queued : 0, after->queued);
    }
    for (guint i = 0; !threads && i < span->captures->len; i++) {
        const PmCapture *capture = span->captures->pdata[i];
        for (guint k = 0; k < capture->samples->len; k++)
            if (g_array_index(capture->samples, PmSample, k).state == PM_STATE_QUEUED)
                seconds += pm_sample_seconds(capture->period, capture->weight);
    }
    return seconds;
}

/* Gives each set of experiments a row. Returns whether the process had `common` throughout. */
static gboolean add_up_samples(PmMeter *meter, const PmSpan *span, const char *common, GArray *rows)
{
    gboolean is_steady = g_str_equal(span->before->experiments, common);
    for (guint i = 0; i < span->captures->len; i++) {
        const GArray *samples = ((const PmCapture *)span->captures->pdata[i])->samples;
        for (guint k = 0; k < samples->len; k++) {
            const PmSample *sample = &g_array_index(samples, PmSample, k);
            if (sample->cpu > 0)
                pm_usage_row(rows, sample->experiments)->figure[PM_USAGE_SAMPLED] += sample->cpu;
            if (sample->experiments == common)
                continue;
            gboolean has_own_tag = pm_experiments_include(sample->experiments, common);
            meter->is_tagged |= has_own_tag && is_steady;
            is_steady &= has_own_tag;
        }
    }
    return is_steady;
}

/* Returns FALSE, and adds none, if they are not known. */
static gboolean add_requests(PmMeter *meter, const PmSpan *span, GArray *rows)
{
    const PmRequestCounts *before = &span->before->requests, *after = &span->after->requests;
    const char *tag;
    json_t *count;
    if (!before->counts || !after->counts || meter->doubt >= DOUBT_OF_A_CHANGE)
        return FALSE;
    json_object_foreach (after->counts, tag, count)
        if (pm_request_counts_since(after, before, tag) < 0)
            return FALSE;
    json_object_foreach (after->counts, tag, count) {
        g_autofree char *set = g_strdup(span->after->experiments);
        gint64 requests = pm_request_counts_since(after, before, tag);
        pm_experiments_add(&set, tag, NULL);
        meter->is_tagged |= !g_str_equal(set, span->after->experiments);
        if (requests > 0)
            pm_usage_row(rows, pm_pool_text(span->pool, set))->figure[PM_USAGE_REQUESTS] +=
                (double)requests;
    }
    return TRUE;
}

static void add_usage(PmMeter *meter, const PmSpan *span, GArray *rows)
{
    const PmCounters *before = span->before, *after = span->after;
    const char *common = pm_pool_text(span->pool, after->experiments);
    pm_usage_row(rows, common);
    gboolean is_steady = add_up_samples(meter, span, common, rows);
    meter->doubt = CLAMP(meter->doubt + (is_steady ? -1 : DOUBT_OF_A_CHANGE), 0, MOST_DOUBT);
    double cpu = seconds_between(before->cpu, after->cpu), queued = queued_time(span);
    gboolean has_requests = add_requests(meter, span, rows);
    double counted = !has_requests ? 0
                     : cpu > 0     ? seconds_between(before->requests_at_cpu, after->cpu) / cpu
                                   : 1;
    /* The kernel knows nothing of tags, so only samples can tell their parts. */
    gboolean is_whole = !meter->is_tagged && rows->len == 1 && meter->doubt <= DOUBT_OF_A_CHANGE;
    for (guint i = 0; i < rows->len; i++) {
        double *figure = g_array_index(rows, PmUsageRow, i).usage.figure;
        figure[PM_USAGE_SPAN] = seconds_between(before->time, after->time);
        figure[PM_USAGE_QUEUED] = queued;
        figure[PM_USAGE_THROTTLED] = seconds_between(before->throttled, after->throttled);
        figure[PM_USAGE_CPU] = is_whole ? cpu : figure[PM_USAGE_SAMPLED];
        figure[PM_USAGE_REQUEST_CPU] = counted * figure[PM_USAGE_CPU];
    }
}

void pm_meter_end_span(PmMeter *meter, const GPtrArray *captures, PmCounters *counters,
                       gboolean is_last, PmPool *pool)
{
    pm_meter_note(meter, counters);
    PmSpan span = {captures, meter->before, counters, is_last, pool};
    pm_cpu_scaling_apply(meter->scaling, &span);
    add_usage(meter, &span, ((PmCapture *)captures->pdata[captures->len - 1])->usage);
    pm_counters_destroy(meter->before);
    meter->before = counters;
}

/*
 * It stands for the mean gap before it. That is also what makes up for the processes that end
 * between two wakes, whose counters nobody reads.
 */
static void estimate_first(PmCapture *capture, const char *common)
{
    double worth = pm_sample_seconds(capture->period, capture->weight), queued = 0;
    pm_usage_row(capture->usage, common);
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        queued += sample->state == PM_STATE_QUEUED ? worth : 0;
        if (sample->state == PM_STATE_RUNNING)
            pm_usage_row(capture->usage, sample->experiments)->figure[PM_USAGE_CPU] +=
                worth / capture->instants;
    }
    for (guint i = 0; i < capture->usage->len; i++) {
        double *figure = g_array_index(capture->usage, PmUsageRow, i).usage.figure;
        figure[PM_USAGE_SPAN] = worth;
        figure[PM_USAGE_QUEUED] = queued;
        figure[PM_USAGE_SAMPLED] = figure[PM_USAGE_CPU];
    }
}

static PmMeter *decode(const char *state)
{
    g_autoptr(json_t) encoded = json_loads(state, 0, NULL);
    PmMeter meter = {0};
    json_t *counters, *pools;
    if (json_unpack(encoded, "[ooii]", &counters, &pools, &meter.doubt, &meter.is_tagged) != 0 ||
        !(meter.before = pm_counters_from_json(counters)))
        return NULL;
    meter.scaling = pm_cpu_scaling_create(pools);
    return g_memdup2(&meter, sizeof meter);
}

gint64 pm_meter_lifetime(const PmCapture *capture)
{
    const double gaps = 16, least_gap = 4, most_gap = 1e6;
    return (gint64)(gaps * CLAMP(pm_sample_seconds(capture->period, capture->weight), least_gap,
                                 most_gap)) *
           PM_SECOND;
}

char *pm_meter_resume(const char *state, PmCapture *capture, PmCounters *counters, PmPool *pool)
{
    if (!counters)
        return g_strdup("");
    g_autoptr(PmMeter) meter = decode(state);
    gint64 gap = meter ? counters->time - meter->before->time : 0;
    if (gap > 0 && gap < pm_meter_lifetime(capture)) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, capture);
        pm_meter_end_span(meter, alone, counters, FALSE, pool);
    } else {
        estimate_first(capture, pm_pool_text(pool, counters->experiments));
        g_clear_pointer(&meter, pm_meter_destroy);
        meter = pm_meter_create(counters, 0);
    }
    g_autoptr(json_t) encoded =
        json_pack("[ooii]", pm_counters_to_json(meter->before),
                  pm_cpu_scaling_to_json(meter->scaling), meter->doubt, meter->is_tagged);
    return g_string_free(pm_json_compact(encoded), FALSE);
}
