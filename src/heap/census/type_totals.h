/* A graph's objects added up by type. docs/reference/formats.md describes the JSON. */
#pragma once

#include "base/json.h"
#include "heap/census/graph.h"

json_t *pm_type_totals_types(const PmGraph *graph);
json_t *pm_type_totals_leaks(const PmGraph *graph);

/*
 * Of the types that have objects, the one with this name. Else, in any letter case, the only one
 * that has it after its namespace, or as any part.
 */
gboolean pm_type_totals_find_type(const PmGraph *graph, const char *name, guint *type,
                                  GError **error);

/* The objects (guint) of a type. The largest is first. */
GArray *pm_type_totals_instances(const PmGraph *graph, guint type);
