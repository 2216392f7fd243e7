/* What there is to say about one object. docs/reference/formats.md describes the JSON. */
#pragma once

#include "base/json.h"
#include "heap/census/graph.h"

/* The most references, in each direction, that are listed. */
enum { PM_MAX_LISTED_REFERENCES = 1000 };

/* Its address, type and size, and the first of its text. */
json_t *pm_inspect_object(const PmGraph *graph, guint object);

/* That, with all its text or its fields, and the references from and to it. */
json_t *pm_inspect_show(const PmGraph *graph, guint object);

/* That, with the shortest path from a root. */
json_t *pm_inspect_why(const PmGraph *graph, guint object);

json_t *pm_inspect_root(const PmGraph *graph, PmRoot root);

/* The name of the field or element at `offset`, in UTF-8; NULL if it is not known. */
char *pm_inspect_field(const PmGraph *graph, guint object, guint64 offset);
