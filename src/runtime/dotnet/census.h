/* The object graph of a .NET process's managed heap. */
#pragma once

#include "heap/graph.h"
#include "sampler/subject.h"

/* As pm_census_take. */
PmGraph *pm_managed_census_take(PmSubject *subject, gint64 max_pause, GError **error);
