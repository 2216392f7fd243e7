/* The object graph of a process's malloc heap, live or from a core file. */
#pragma once

#include "heap/graph.h"
#include "sampler/subject.h"

/* A live process is stopped for at most `max_pause` at a time. The subject must outlive the graph.
 */
PmGraph *pm_census_take(PmSubject *subject, gint64 max_pause, gboolean is_native, GError **error);
