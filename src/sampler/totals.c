#include "sampler/totals.h"

#include "base/clock.h"
#include "base/units.h"

#include <math.h>

#define BUCKET_GROWTH 1.02

void pm_recording_totals_add(PmRecordingTotals *totals, const PmCapture *capture)
{
    totals->captures++;
    totals->stops += capture->stops;
    totals->samples += capture->samples->len;
    for (guint i = 0; i < capture->samples->len; i++)
        totals->incomplete += !g_array_index(capture->samples, PmSample, i).stack->complete;
    if (capture->pause == 0)
        return;
    double bucket = log((double)capture->pause / PM_MICROSECOND) / log(BUCKET_GROWTH);
    totals->pauses[(int)CLAMP(round(bucket), 0, PM_PAUSE_BUCKETS - 1)]++;
    totals->paused++;
    totals->longest_pause = MAX(totals->longest_pause, capture->pause);
}

/* Of the captures in which a thread was stopped, to within 1%; 0 if there were none. */
static gint64 median_pause(const PmRecordingTotals *totals)
{
    int bucket = 0;
    for (guint64 below = totals->pauses[0]; 2 * below < totals->paused;)
        below += totals->pauses[++bucket];
    return MIN((gint64)(pow(BUCKET_GROWTH, bucket) * PM_MICROSECOND), totals->longest_pause);
}

char *pm_recording_totals_text(const PmRecordingTotals *totals)
{
    g_autofree char *pause = totals->paused == 0
                                 ? g_strdup("no pause: no thread was stopped")
                                 : g_strdup_printf("pause median %s, maximum %s",
                                                   pm_duration_text(median_pause(totals)).text,
                                                   pm_duration_text(totals->longest_pause).text);
    return g_strdup_printf("%lu capture%s in %s, %lu missed; %lu of %lu stacks incomplete; %s",
                           totals->captures, pm_plural(totals->captures),
                           pm_duration_text(totals->elapsed).text, totals->missed,
                           totals->incomplete, totals->samples, pause);
}

json_t *pm_recording_totals_to_json(const PmRecordingTotals *totals)
{
    return json_pack("{sI sI sI sI sI sI sI sI}", "elapsed_us",
                     (json_int_t)pm_microseconds(totals->elapsed), "captures",
                     (json_int_t)totals->captures, "missed", (json_int_t)totals->missed, "samples",
                     (json_int_t)totals->samples, "incomplete", (json_int_t)totals->incomplete,
                     "stops", (json_int_t)totals->stops, "median_pause_us",
                     (json_int_t)pm_microseconds(median_pause(totals)), "max_pause_us",
                     (json_int_t)pm_microseconds(totals->longest_pause));
}
