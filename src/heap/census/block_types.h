/* Gives malloc's blocks their types: a C++ class by its vtable, else the size. */
#pragma once

#include "heap/census/graph.h"
#include "memory/memory_snapshot.h"
#include "symbols/space.h"

void pm_block_types_assign(PmGraph *graph, const PmMemorySnapshot *snapshot, PmSpace *space);

/* A number becomes the type of the blocks that a request of that size gets. Other text stays. */
char *pm_block_type_for(const PmGraph *graph, const char *text);
