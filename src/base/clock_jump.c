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

gboolean pm_steadiness_check(PmSteadiness *steadiness, gint64 retention)
{
    /* In this order, being kept from running in between cannot pass for a jump. */
    gint64 before = since_boot_us(), calendar = g_get_real_time(), now = since_boot_us();
    gint64 jump = calendar - steadiness->calendar_us - (now - steadiness->looked_us);
    if (steadiness->started_us == 0) {
        steadiness->started_us = before;
    } else if (jump > pm_microseconds(retention) / HARMLESS_SHARE) {
        steadiness->doubt_until_us = now + pm_microseconds(retention);
        pm_log_once(
            "the clock has jumped forward, so nothing is dropped for its age in the next %s",
            pm_duration_text(retention).text);
    }
    steadiness->looked_us = before;
    steadiness->calendar_us = calendar;
    return now >= steadiness->doubt_until_us;
}

gint64 pm_steadiness_watched(const PmSteadiness *steadiness)
{
    return (steadiness->looked_us - steadiness->started_us) * PM_MICROSECOND;
}
