/* An allocation's stack begins at the caller of the allocator. */
#pragma once

#include "profile/stack.h"

/*
 * Drops the allocator's own frames from the leaf end, unless those are all. `verdicts` is a table
 * by pointer, which saves work from one stack of `pool` to the next.
 */
const PmStack *pm_stack_without_allocator(const PmStack *stack, GHashTable *verdicts, PmPool *pool);
