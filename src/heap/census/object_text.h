/* The text that an object holds, found as strings(1) would. */
#pragma once

#include "base/json.h"
#include "heap/census/graph.h"

/* At most `most` of {offset, text}, from the object's first `bytes`. */
json_t *pm_object_texts(const PmGraph *graph, guint object, gsize bytes, guint most);
