/* Finds the blocks that no root reaches, but that cannot be proved lost. */
#pragma once

#include "heap/census/roots.h"
#include "symbols/space.h"

/* As a graph's `doubt`. */
void pm_doubts_mark(const PmRootSet *roots, PmSpace *space, guint8 *reach);
