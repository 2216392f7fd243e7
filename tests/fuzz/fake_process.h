/* A process that is made of a harness's input. */
#pragma once

#include "memory/memory_snapshot.h"
#include "proc/process.h"

typedef struct {
    PmOfflineProcess offline;
    PmProcess *process;
    PmMemorySnapshot *snapshot; /* its memory */
    GString *maps;              /* what each of its files in /proc holds */
    int file;                   /* what every path leads to; -1 for nothing */
    gboolean can_open_mapped;
    int perf_map;
} Phantom;

Phantom *phantom_create(void);
void phantom_destroy(Phantom *phantom);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Phantom, phantom_destroy)

/* Maps a copy of the bytes, unless they are none, or not above all others. `path` may be "". */
void phantom_map(Phantom *phantom, guint64 start, const void *bytes, gsize size,
                 const char *permissions, guint64 offset, const char *path);

/* Makes an ELF file the phantom's `file`, and maps its segments as a loader would. */
void phantom_load(Phantom *phantom, const void *bytes, gsize size, guint64 bias);
