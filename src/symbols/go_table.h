/* The table of functions, lines and frame sizes that every Go program has, stripped or not. */
#pragma once

#include "symbols/source.h"

typedef struct PmGoTable PmGoTable;

/* Reads the tables of Go 1.18 and later. NULL if there is none. The file must outlive it. */
PmGoTable *pm_go_table_open(const PmElfFile *file);

typedef struct {
    const char *name;
    guint64 start;
    int frame_bytes; /* below the return address; negative if unknown */
    const char *file;
    int line;
} PmGoFunction;

gboolean pm_go_table_lookup(const PmGoTable *table, guint64 address, PmGoFunction *function);

/* Whether a stack begins with this function: a goroutine's, a thread's or the scheduler's. */
gboolean pm_go_is_stack_entry(const char *name);
