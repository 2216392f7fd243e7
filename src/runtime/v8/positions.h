/* V8's tables from offsets in code to positions in the source. */
#pragma once

#include "runtime/v8/layout.h"

/* A table is a GArray of these, by offset. */
typedef struct {
    gint64 offset; /* from here on */
    guint64 value;
} PmV8Row;

/* The last row at or before `offset`, or NULL. */
const PmV8Row *pm_v8_table_find(const GArray *table, gint64 offset);

/* A SourcePositionTable, of bytecode or of optimised code. Its values are SourcePosition. */
GArray *pm_v8_table_of_positions(GBytes *encoded);

/* The table of baseline code, whose values are offsets in `bytecode`. It may come out empty. */
GArray *pm_v8_table_of_bytecodes(const PmV8Layout *layout, GBytes *encoded, GBytes *bytecode);

/* The offset in the script that a SourcePosition holds, or -1. */
static inline int pm_v8_position_offset(guint64 position)
{
    return position & 1 ? -1 : (int)(position >> 1 & 0x3fffffff) - 1;
}

/* The number of the inlined call in which it is, or -1. */
static inline int pm_v8_position_inlining(guint64 position)
{
    return (int)(position >> 31 & 0xffff) - 1;
}
