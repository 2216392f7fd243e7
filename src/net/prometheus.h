/* Writes Prometheus's text format. A family comes first, and then all of its samples. */
#pragma once

#include <glib.h>

#define PM_PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* By convention, a counter's name ends in _total, and units are seconds and bytes. */
typedef enum { PM_METRIC_COUNTER, PM_METRIC_GAUGE, PM_METRIC_HISTOGRAM } PmMetricType;

/* Names and values in turn. A value may be any text. NULL stands for no labels. */
#define PM_METRIC_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `help` is one line, without a backslash. */
void pm_prometheus_family(GString *out, const char *name, PmMetricType type, const char *help);

void pm_prometheus_sample(GString *out, const char *name, const char *const *labels, double value);

/* A family of one sample. */
void pm_prometheus_single(GString *out, const char *name, PmMetricType type, const char *help,
                          double value);

/* Durations from 10 microseconds to 30 seconds. It starts as zeroes, and holds no pointers. */
enum { PM_HISTOGRAM_BUCKETS = 15 };
typedef struct {
    guint64 counts[PM_HISTOGRAM_BUCKETS];
    double sum;
} PmHistogram;

void pm_histogram_add(PmHistogram *histogram, double seconds);

/* The samples of one histogram of the family `name`. */
void pm_prometheus_histogram(GString *out, const char *name, const char *const *labels,
                             const PmHistogram *histogram);
