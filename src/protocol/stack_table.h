/* The `frames` and `stacks` arrays of a JSON document, in which each appears once. */
#pragma once

#include "base/json.h"
#include "profile/stack.h"

/* Returns the stack's index in `table`, a hash table of pointers that begins empty. */
json_int_t pm_stack_table_add(GHashTable *table, const PmStack *stack);

/* Adds both to a batch, in the form of packed_stacks.h. */
void pm_stack_table_encode(GHashTable *table, json_t *document);

/* Appends both as further members of an open object. See packed_numbers.h for packing. */
void pm_stack_table_write(GString *out, GHashTable *table, gboolean is_packed);

/* Returns the document's stacks (PmStack) by index. */
GPtrArray *pm_stack_table_read(json_t *document, PmPool *pool, GError **error);

/* Returns element `index` of a table that was read, or fails. */
const void *pm_stack_table_at(const GPtrArray *table, json_int_t index, GError **error);
