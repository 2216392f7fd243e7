#include "base/units.h"

#include "base/clock.h"
#include "base/error.h"

#include <math.h>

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

PmQuantity pm_size_text(guint64 bytes)
{
    static const Unit units[] = {
        {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {NULL, 0}};
    return format_scaled((double)bytes, units);
}

const char *pm_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}
