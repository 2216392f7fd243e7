/* Reads what the command files in scripts/gdb print, among whatever else GDB has to say. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 pc, sp;
} PmGdbFrame;

/* Returns a table from thread ID to a GArray of PmGdbFrame, leaf first. */
GHashTable *pm_gdb_output_frames(const char *output);

typedef struct {
    guint64 arenas, arena_bytes, mmapped_bytes;
} PmGdbArenas;

gboolean pm_gdb_output_arenas(const char *output, PmGdbArenas *arenas);
