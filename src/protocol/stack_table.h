/* The `frames` and `stacks` arrays of a JSON document, in which each appears once. */
#pragma once

#include "base/json.h"
#include "profile/stack.h"

typedef struct PmStackWriter PmStackWriter;

/* Adds the two arrays to `document`. */
PmStackWriter *pm_stack_writer_create(json_t *document);
/* Keeps them for pm_stack_writer_append. See packed_numbers.h for packing. */
PmStackWriter *pm_stack_writer_create_for_text(gboolean is_packed);
void pm_stack_writer_destroy(PmStackWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmStackWriter, pm_stack_writer_destroy)

/* Returns the stack's index. */
json_int_t pm_stack_writer_add(PmStackWriter *writer, const PmStack *stack);

/* Appends both as further members of an open object. */
void pm_stack_writer_append(const PmStackWriter *writer, GString *out);

/* Returns the document's stacks (PmStack) by index. */
GPtrArray *pm_stack_table_read(json_t *document, PmPool *pool, GError **error);

/* Returns element `index` of a table that was read, or fails. */
const void *pm_stack_table_at(const GPtrArray *table, json_int_t index, GError **error);
