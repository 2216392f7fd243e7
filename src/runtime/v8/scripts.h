/* A script's name, and where its lines end. V8 works those out only on demand, so pmprof does. */
#pragma once

#include "runtime/v8/heap.h"

typedef struct {
    char *name; /* as V8 has it: a path, a URL, or "" */
    char *file; /* NULL if it has no name */
    int line_offset, column_offset;
    GArray *line_ends; /* guint32; NULL if its source is not to be had */
} PmV8Script;

/* NULL if it changed while it was read. */
PmV8Script *pm_v8_script_read(PmV8Heap *heap, const PmV8Object *object);
void pm_v8_script_destroy(PmV8Script *script);

/* The line of an offset in the source, and the column unless that is NULL: from 1, or else 0. */
int pm_v8_script_line(const PmV8Script *script, int offset, int *column);

/*
 * An unloaded script stays in memory for a while, and can point at strings that have taken the
 * place of its own. So those are noted when it is first seen, which is in a stop, and the script is
 * read only while they fit. A script that `is_alive`, being on a stack, may get a new note. It does
 * not allocate.
 */
void pm_v8_script_note(PmV8Heap *heap, const PmV8Object *object, gboolean is_alive);
