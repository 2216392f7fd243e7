/*
 * Where a program without a garbage collector can keep pointers: all its data but malloc's own and
 * the dead parts of stacks, and the kernel. Any aligned word that points into a block counts.
 */
#pragma once

#include "heap/census/graph.h"
#include "memory/kernel_pointers.h"

/* Visits the references in a range of the memory snapshot, with their offsets in it. */
void pm_roots_scan(const PmGraph *graph, const PmMemorySnapshot *snapshot, PmRange range,
                   PmReferenceVisitor visit, void *data);

/* Likewise for what may be a reference, but has tagged top bits or is unaligned. */
void pm_roots_scan_disguised(const PmGraph *graph, const PmMemorySnapshot *snapshot, PmRange range,
                             PmReferenceVisitor visit, void *data);

typedef void (*PmRangeScanner)(const PmGraph *graph, const PmMemorySnapshot *snapshot,
                               PmRange range, PmReferenceVisitor visit, void *data);

/* The root's thread, or NULL. */
const PmFrozenThread *pm_roots_thread(const PmMemorySnapshot *snapshot, const PmRoot *root);

/* Takes `name`, and adds the thread to it, unless that is NULL. */
char *pm_roots_name_in_thread(char *name, const PmFrozenThread *thread);

typedef struct {
    const PmGraph *graph;
    const PmMemorySnapshot *snapshot;
    const GArray *owned; /* PmRange: malloc's own memory */
    guint64 main_stack;  /* any address in the first thread's stack */
    PmKernelPointers kernel;
} PmRootSet;

/* Visits either the plain pointers or the disguised ones. */
void pm_roots_visit(const PmRootSet *roots, gboolean is_disguised, PmRootVisitor visit, void *data);
