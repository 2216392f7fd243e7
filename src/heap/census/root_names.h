/* Says what a root of a malloc heap is: a variable, or a function's frame or register. */
#pragma once

#include "heap/census/graph.h"
#include "memory/memory_snapshot.h"
#include "profile/stack.h"
#include "symbols/space.h"

/* It corrects the root's kind, which was a guess from the memory map. */
char *pm_root_name(PmSpace *space, PmPool *pool, const PmMemorySnapshot *snapshot, PmRoot *root);
