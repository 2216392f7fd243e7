#include "base/clock_jump.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

enum { HARMLESS_SHARE = 16 };

/* Unlike pm_now, it runs on while the machine is suspended. */
static gint64 since_boot_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / PM_MICROSECOND;
}

gboolean pm_clock_jump_check(PmClockJumpDetector *detector, gint64 retention)
{
    /* In this order, being kept from running in between cannot pass for a jump. */
    gint64 before = since_boot_us(), calendar = g_get_real_time(), now = since_boot_us();
    gint64 jump = calendar - detector->calendar_us - (now - detector->looked_us);
    if (detector->started_us == 0) {
        detector->started_us = before;
    } else if (jump > pm_microseconds(retention) / HARMLESS_SHARE) {
        detector->untrusted_until_us = now + pm_microseconds(retention);
        pm_log_once(
            "the clock has jumped forward, so nothing is dropped for its age in the next %s",
            pm_duration_text(retention).text);
    }
    detector->looked_us = before;
    detector->calendar_us = calendar;
    return now >= detector->untrusted_until_us;
}

gint64 pm_clock_jump_watched(const PmClockJumpDetector *detector)
{
    return (detector->looked_us - detector->started_us) * PM_MICROSECOND;
}
