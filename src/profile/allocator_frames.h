/* An allocation's stack begins at the caller of the allocator. */
#pragma once

#include "profile/stack.h"

/*
 * Drops the allocator's own frames from the leaf end, unless those are all. `verdicts` is a table
 * by pointer, which saves work from one stack of `pool` to the next.
 */
const PmStack *pm_stack_without_allocator(const PmStack *stack, GHashTable *verdicts, PmPool *pool);

/* How many that drops. */
guint pm_count_allocator_frames(const PmFrame *const *frames, guint depth, GHashTable *verdicts);

/* The index of the first frame outside the containers of C++'s and Rust's standard libraries. */
guint pm_allocation_leaf(const PmStack *stack);

/* From that frame on, the first few that say what the block is for: "add:12 < load < main". */
char *pm_allocation_name(const PmStack *stack);
