#include "daemon/counters.h"

void pm_capture_counters_add(PmCaptureCounters *sum, const PmCaptureCounters *more)
{
    sum->captures += more->captures;
    for (int cause = 0; cause < PM_CAUSE_COUNT; cause++)
        sum->failures[cause] += more->failures[cause];
    for (int bucket = 0; bucket < PM_HISTOGRAM_BUCKETS; bucket++)
        sum->pauses.counts[bucket] += more->pauses.counts[bucket];
    sum->pauses.sum += more->pauses.sum;
}

guint64 pm_capture_counters_failures(const PmCaptureCounters *counters)
{
    guint64 count = 0;
    for (int cause = 0; cause < PM_CAUSE_COUNT; cause++)
        count += counters->failures[cause];
    return count;
}
