/* A graph's objects added up by type. docs/formats.md describes the JSON. */
#pragma once

#include "base/json.h"
#include "heap/graph.h"

json_t *pm_tally_types(const PmGraph *graph);
json_t *pm_tally_leaks(const PmGraph *graph);

/*
 * The objects (guint) of the type that has this name, or else the only one that has it as a part,
 * in any letter case. The largest is first.
 */
GArray *pm_tally_instances(const PmGraph *graph, const char *name, GError **error);
