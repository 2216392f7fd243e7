#include "net/prometheus.h"

#include <math.h>

static const double upper_bounds[PM_HISTOGRAM_BUCKETS] = {
    1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, INFINITY};

typedef struct {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} Number;

static Number number(double value)
{
    Number result;
    if (isinf(value))
        g_strlcpy(result.text, value > 0 ? "+Inf" : "-Inf", sizeof result.text);
    else
        g_ascii_formatd(result.text, sizeof result.text, "%.15g", value);
    return result;
}

static void append_label(GString *out, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_autoptr(GString) text = g_string_new(valid);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    g_string_replace(text, "\n", "\\n", 0);
    g_string_append_printf(out, "%s%s=\"%s\"", out->len > 0 ? "," : "", name, text->str);
}

static void append_line(GString *out, const char *name, const char *suffix,
                        const char *const *labels, const char *bound, double value)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (; labels && *labels; labels += 2)
        append_label(list, labels[0], labels[1]);
    if (bound)
        append_label(list, "le", bound);
    g_string_append_printf(out, "%s%s", name, suffix);
    if (list->len > 0)
        g_string_append_printf(out, "{%s}", list->str);
    g_string_append_printf(out, " %s\n", number(value).text);
}

void pm_prometheus_family(GString *out, const char *name, PmMetricType type, const char *help)
{
    static const char *const type_names[] = {"counter", "gauge", "histogram"};
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type_names[type]);
}

void pm_prometheus_sample(GString *out, const char *name, const char *const *labels, double value)
{
    append_line(out, name, "", labels, NULL, value);
}

void pm_prometheus_single(GString *out, const char *name, PmMetricType type, const char *help,
                          double value)
{
    pm_prometheus_family(out, name, type, help);
    pm_prometheus_sample(out, name, NULL, value);
}

void pm_histogram_add(PmHistogram *histogram, double seconds)
{
    guint bucket = 0;
    while (seconds > upper_bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += seconds;
}

void pm_prometheus_histogram(GString *out, const char *name, const char *const *labels,
                             const PmHistogram *histogram)
{
    double count = 0;
    for (guint i = 0; i < PM_HISTOGRAM_BUCKETS; i++) {
        count += (double)histogram->counts[i];
        append_line(out, name, "_bucket", labels, number(upper_bounds[i]).text, count);
    }
    append_line(out, name, "_sum", labels, NULL, histogram->sum);
    append_line(out, name, "_count", labels, NULL, count);
}
