/*
 * Where a program without a garbage collector can keep pointers: all its data but malloc's own and
 * the dead parts of stacks. Any aligned word that points into a block counts.
 */
#pragma once

#include "heap/census/graph.h"
#include "memory/memory_snapshot.h"

/* Visits the references in a range of the memory snapshot, with their offsets in it. */
void pm_roots_scan(const PmGraph *graph, const PmMemorySnapshot *snapshot, PmRange range,
                   PmReferenceVisitor visit, void *data);

/* The root's thread, or NULL. */
const PmFrozenThread *pm_roots_thread(const PmMemorySnapshot *snapshot, const PmRoot *root);

/* Takes `name`, and adds the thread to it, unless that is NULL. */
char *pm_roots_name_in_thread(char *name, const PmFrozenThread *thread);

/* `owned` holds PmRange. `main_stack` is any address in the first thread's stack. */
void pm_roots_visit(const PmGraph *graph, const PmMemorySnapshot *snapshot, const GArray *owned,
                    guint64 main_stack, PmRootVisitor visit, void *data);
