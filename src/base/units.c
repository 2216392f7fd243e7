#include "base/units.h"

#include "base/clock.h"
#include "base/error.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *name;
    double scale;
} Unit;

#define DAY (86400.0 * PM_SECOND)

static const Unit duration_units[] = {
    {"", 1e9},     {"us", 1e3},   {"ms", 1e6}, {"s", 1e9},     {"m", 60e9},
    {"min", 60e9}, {"h", 3600e9}, {"d", DAY},  {"w", 7 * DAY}, {NULL, 0},
};

static const Unit size_units[] = {
    {"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},  {"kib", 0x1p10},
    {"m", 0x1p20},   {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30},   {"gb", 0x1p30},
    {"gib", 0x1p30}, {"t", 0x1p40},  {"tb", 0x1p40},  {"tib", 0x1p40}, {NULL, 0},
};

static const Unit percent_units[] = {{"", 0.01}, {"%", 0.01}, {NULL, 0}};

/* Returns NaN, which fails every range check, unless `text` is a number and one of `units`. */
static double parse_scaled(const char *text, const Unit *units)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    g_autofree char *suffix = g_strstrip(g_strdup(end));
    for (; end != text && units->name; units++)
        if (g_ascii_strcasecmp(suffix, units->name) == 0)
            return number * units->scale;
    return NAN;
}

gboolean pm_duration_parse(const char *text, gint64 *duration, GError **error)
{
    double value = parse_scaled(text, duration_units);
    if (!(value >= PM_MICROSECOND && value <= 3660 * DAY))
        return pm_fail(error, PM_ERROR_USAGE,
                       "'%s' is not a duration from 1us to ten years, such as 300, 5m or 250ms",
                       text);
    *duration = llround(value);
    return TRUE;
}

gboolean pm_size_parse(const char *text, guint64 *bytes, GError **error)
{
    double value = parse_scaled(text, size_units);
    if (!(value >= 1 && value <= 0x1p60))
        return pm_fail(error, PM_ERROR_USAGE, "'%s' is not a size, such as 500M or 2G", text);
    *bytes = (guint64)value;
    return TRUE;
}

gboolean pm_percent_parse(const char *text, double *fraction, GError **error)
{
    double value = parse_scaled(text, percent_units);
    if (!(value >= 1e-6 && value <= 1))
        return pm_fail(error, PM_ERROR_USAGE, "'%s' is not a percentage from 0.0001 to 100", text);
    *fraction = value;
    return TRUE;
}

/* `units` ascend; the largest that does not exceed the value is used. */
static PmQuantity format_scaled(double value, const Unit *units)
{
    while (units[1].name && value >= units[1].scale)
        units++;
    value /= units->scale;
    PmQuantity result;
    int decimals = value >= 100 || value == floor(value) ? 0 : 1;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units->name);
    return result;
}

PmQuantity pm_duration_text(gint64 duration)
{
    static const Unit units[] = {{"us", 1e3},   {"ms", 1e6}, {"s", 1e9}, {"min", 60e9},
                                 {"h", 3600e9}, {"d", DAY},  {NULL, 0}};
    return format_scaled((double)duration, units);
}

PmQuantity pm_seconds_text(double seconds)
{
    static const Unit units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3},
                                 {"s", 1},     {"h", 3600},  {NULL, 0}};
    return format_scaled(fabs(seconds), units);
}

PmQuantity pm_size_text(guint64 bytes)
{
    static const Unit units[] = {
        {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {NULL, 0}};
    return format_scaled((double)bytes, units);
}

PmQuantity pm_bytes_text(double bytes)
{
    return pm_size_text((guint64)fmin(round(fabs(bytes)), 0x1p63));
}

/* GLib wants the seconds, which people leave off, as they do the whole time of day. */
static GDateTime *parse_date(const char *text)
{
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*(\\d{4}-\\d\\d-\\d\\d|\\d{8}(?=T))(?:[T "
                    "](\\d\\d):?(\\d\\d)(?::?([\\d.]+))?)? ?(Z|[+-][\\d:]+)?\\s*$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return NULL;
    static const char *const before[] = {"", "T", ":", ":", ""};
    static const char *const usual[] = {"", "00", "00", "00", ""};
    g_autoptr(GString) whole = g_string_new(NULL);
    for (int i = 0; i < (int)G_N_ELEMENTS(before); i++) {
        g_autofree char *part = g_match_info_fetch(match, i + 1);
        g_string_append_printf(whole, "%s%s", before[i], part && *part ? part : usual[i]);
    }
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    return g_date_time_new_from_iso8601(g_string_ascii_up(whole)->str, local);
}

gboolean pm_time_parse(const char *text, gint64 *time_us, GError **error)
{
    g_autoptr(GDateTime) date = parse_date(text);
    gint64 age = 0;
    if (date)
        *time_us = g_date_time_to_unix(date) * G_USEC_PER_SEC + g_date_time_get_microsecond(date);
    /* Eight digits would be an age in seconds, but are more likely meant as a date. */
    else if (strspn(text + strspn(text, " \t"), G_CSET_DIGITS) < 8 &&
             pm_duration_parse(text, &age, NULL))
        *time_us = g_get_real_time() - pm_microseconds(age);
    else
        return pm_fail(error, PM_ERROR_USAGE,
                       "'%s' is not a time such as 2026-03-01T14:30Z, or an age such as 2h", text);
    *time_us = MAX(*time_us, 1);
    return TRUE;
}

PmQuantity pm_time_text(gint64 time_us, gboolean with_fraction)
{
    PmQuantity result;
    struct tm parts;
    gmtime_r(&(time_t){time_us / G_USEC_PER_SEC}, &parts);
    gsize length = strftime(result.text, sizeof result.text, "%FT%T", &parts);
    g_snprintf(result.text + length, sizeof result.text - length, with_fraction ? ".%06ldZ" : "Z",
               time_us % G_USEC_PER_SEC);
    return result;
}

const char *pm_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}
