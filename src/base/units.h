/* Durations, sizes and percentages as people type and read them. */
#pragma once

#include <glib.h>

/* `300`, `0.5`, `250ms`, `5m`, `2h`, `7d`. The result is positive and at most ten years. */
gboolean pm_duration_parse(const char *text, gint64 *duration, GError **error);

/* `4096`, `64K`, `100MB`, `2GiB`; every unit is a power of 1024. */
gboolean pm_size_parse(const char *text, guint64 *bytes, GError **error);

/* `1`, `0.5%`. The result is a fraction above 0 and at most 1. */
gboolean pm_percent_parse(const char *text, double *fraction, GError **error);

/* ISO 8601, in local time unless it names a zone, or an age such as `2h`. It gives 1 or more. */
gboolean pm_time_parse(const char *text, gint64 *time_us, GError **error);

/* A short text that lives until the end of the expression or variable that holds it. */
typedef struct {
    char text[32];
} PmQuantity;

PmQuantity pm_duration_text(gint64 duration);
PmQuantity pm_seconds_text(double seconds); /* without its sign */
PmQuantity pm_size_text(guint64 bytes);
PmQuantity pm_bytes_text(double bytes); /* of an estimate or a difference, without its sign */
PmQuantity pm_time_text(gint64 time_us, gboolean with_fraction); /* ISO 8601, in UTC */

/* "s" unless `count` is 1. */
const char *pm_plural(guint64 count);
