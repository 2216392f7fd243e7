/* The object graph of a .NET process's managed heap. */
#pragma once

#include "heap/census/graph.h"
#include "corefile/heap_target.h"

/* As pm_census_take. */
PmGraph *pm_managed_census_take(PmSubject *subject, gint64 max_pause, GError **error);
