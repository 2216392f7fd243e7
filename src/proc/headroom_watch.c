#include "proc/headroom_watch.h"

#include "base/clock.h"
#include "proc/headroom.h"

#define LEAST_GAP (4 * PM_MILLISECOND)
#define MOST_GAP PM_SECOND

/* About as fast as page faults can fill memory. */
enum { BYTES_PER_NANOSECOND = 2 };

static void schedule_reading(PmHeadroomWatch *watch, guint64 headroom)
{
    guint64 gap = (headroom - MIN(headroom, watch->floor)) / BYTES_PER_NANOSECOND;
    watch->due = pm_now() + (gint64)CLAMP(gap, LEAST_GAP, MOST_GAP);
}

void pm_headroom_watch_start(PmHeadroomWatch *watch, guint divisor, guint64 least_floor)
{
    guint64 headroom = pm_headroom_bytes();
    watch->floor = MAX(headroom / divisor, least_floor);
    schedule_reading(watch, headroom);
}

gboolean pm_headroom_watch_is_low(PmHeadroomWatch *watch)
{
    if (pm_now() < watch->due)
        return FALSE;
    guint64 headroom = pm_headroom_bytes();
    schedule_reading(watch, headroom);
    return headroom < watch->floor;
}
