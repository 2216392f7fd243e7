/*
 * A batch's `texts`, `frames` and `stacks`, as a few long strings: a JSON value for each name and
 * number would be most of a collector's work. docs/reference/formats.md has the layout.
 */
#pragma once

#include "base/json.h"
#include "profile/stack.h"

/* Adds the three members to `document`. NULL ends `stacks`, which are from one pool. */
void pm_packed_stacks_encode(const PmStack *const *stacks, json_t *document);

/* Returns the document's stacks (PmStack) by index. */
GPtrArray *pm_packed_stacks_read(json_t *document, PmPool *pool, GError **error);
