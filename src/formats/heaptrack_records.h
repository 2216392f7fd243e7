/* The records of heaptrack's format that define texts, frames, stacks and sizes. */
#pragma once

#include "profile/stack.h"

typedef struct {
    GString *out;
    GHashTable *strings, *frames, *traces; /* what has been written; the file numbers it from 1 */
    guint allocations;
} PmHeaptrackRecords;

/* Writes the file's head. */
void pm_heaptrack_records_init(PmHeaptrackRecords *records, GString *out, const char *program);
void pm_heaptrack_records_deinit(PmHeaptrackRecords *records);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmHeaptrackRecords, pm_heaptrack_records_deinit)

guint pm_heaptrack_trace(PmHeaptrackRecords *records, const PmStack *stack);

/* Returns the number by which "+" and "-" name a block of that size and trace. */
guint pm_heaptrack_allocation(PmHeaptrackRecords *records, guint64 size, guint trace);
