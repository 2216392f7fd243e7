/* The object graph of a .NET process's managed heap. */
#pragma once

#include "corefile/heap_target.h"
#include "heap/census/graph.h"

/* As pm_census_take. */
PmGraph *pm_dotnet_census_take(PmHeapTarget *target, gint64 max_pause, GError **error);
