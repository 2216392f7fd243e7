/* What holds the objects of a type. docs/reference/formats.md describes the JSON. */
#pragma once

#include "base/json.h"
#include "heap/census/graph.h"

/* Their shortest paths from the roots, in groups of those that are alike; the most bytes first. */
json_t *pm_holders_of(const PmGraph *graph, guint type);
