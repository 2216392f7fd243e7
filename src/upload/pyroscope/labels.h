/* pmprof's labels as those of a Pyroscope series. Both are JSON objects of strings. */
#pragma once

#include "profile/profile.h"

typedef enum { PM_PYROSCOPE_PUSH, PM_PYROSCOPE_INGEST } PmPyroscopeApi;

/* Tells the parts of a profile apart, which have the same time. */
#define PM_PYROSCOPE_PART "pmprof_part"

/*
 * The labels of a process, in a form that `api` can carry, with `service_name` among them. Only a
 * heap's keep `pid`. There is room left for `experiment`, the part and the server's own.
 */
json_t *pm_pyroscope_labels(json_t *own, gboolean is_heap, PmPyroscopeApi api);

/* Sets one label. An empty value sets none. */
void pm_pyroscope_label(json_t *labels, const char *key, const char *value, PmPyroscopeApi api);

/* The keys, sorted. They belong to `labels`. */
GPtrArray *pm_pyroscope_label_keys(json_t *labels);
