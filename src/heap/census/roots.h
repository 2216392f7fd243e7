/*
 * Where a program without a garbage collector can keep pointers: all its data but malloc's own and
 * the dead parts of stacks. Any aligned word that points into a block counts.
 */
#pragma once

#include "memory/memory_snapshot.h"
#include "heap/census/graph.h"

/* Visits the references in a range of the replica, with their offsets in it. */
void pm_roots_scan(const PmGraph *graph, const PmReplica *replica, PmRange range,
                   PmReferenceVisitor visit, void *data);

/* The root's thread, or NULL. */
const PmReplicaThread *pm_roots_thread(const PmReplica *replica, const PmRoot *root);

/* Takes `name`, and adds the thread to it, unless that is NULL. */
char *pm_roots_name_in_thread(char *name, const PmReplicaThread *thread);

/* `owned` holds PmRange. `main_stack` is any address in the first thread's stack. */
void pm_roots_visit(const PmGraph *graph, const PmReplica *replica, const GArray *owned,
                    guint64 main_stack, PmRootVisitor visit, void *data);
