#include "daemon/counters.h"

void pm_capture_tally_add(PmCaptureTally *sum, const PmCaptureTally *more)
{
    sum->captures += more->captures;
    for (int cause = 0; cause < PM_CAUSE_COUNT; cause++)
        sum->failures[cause] += more->failures[cause];
    for (int bucket = 0; bucket < PM_HISTOGRAM_BUCKETS; bucket++)
        sum->pauses.counts[bucket] += more->pauses.counts[bucket];
    sum->pauses.sum += more->pauses.sum;
}

guint64 pm_capture_tally_failures(const PmCaptureTally *tally)
{
    guint64 count = 0;
    for (int cause = 0; cause < PM_CAUSE_COUNT; cause++)
        count += tally->failures[cause];
    return count;
}
