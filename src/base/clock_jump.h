/*
 * Notices when the calendar clock jumps forward. All that was stamped before then looks older than
 * it is, so its age must not be acted on.
 */
#pragma once

#include <glib.h>

/* It starts as zeroes, and holds no pointers. */
typedef struct {
    gint64 started_us, looked_us; /* since boot */
    gint64 calendar_us;           /* at the last look */
    gint64 untrusted_until_us;    /* since boot */
} PmClockJumpDetector;

/*
 * Looks at the clock, and returns whether ages can be trusted. After a jump of more than a
 * sixteenth of `retention`, they cannot until `retention` has really passed. It logs a jump.
 */
gboolean pm_clock_jump_check(PmClockJumpDetector *detector, gint64 retention);

/* The time from the first look to the last. What the clock did before is not known. */
gint64 pm_clock_jump_watched(const PmClockJumpDetector *detector);
