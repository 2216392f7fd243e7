/* A process that is made of a test's bytes. */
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
} FakeProcess;

FakeProcess *fake_process_create(void);
void fake_process_destroy(FakeProcess *fake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeProcess, fake_process_destroy)

/* Maps a copy of the bytes, unless they are none, or not above all others. `path` may be "". */
void fake_process_map(FakeProcess *fake, guint64 start, const void *bytes, gsize size,
                      const char *permissions, guint64 offset, const char *path);

/* Makes an ELF file the process's `file`, and maps its segments as a loader would. */
void fake_process_load(FakeProcess *fake, const void *bytes, gsize size, guint64 bias);
