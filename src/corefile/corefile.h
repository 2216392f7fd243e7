/* A core file, from any writer, in the shape of a process and a memory snapshot of it. */
#pragma once

#include "memory/memory_snapshot.h"
#include "proc/process.h"
#include "profile/capture.h"

typedef struct {
    char *path;
    char *root;       /* where the process's files are; NULL for / */
    char *executable; /* stands in for the program; may be NULL */
} PmCoreSource;

void pm_core_source_deinit(PmCoreSource *source);

typedef struct PmCoreFile PmCoreFile;

/* The source must outlive the result. */
PmCoreFile *pm_core_file_open(const PmCoreSource *source, GError **error);
void pm_core_file_close(PmCoreFile *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCoreFile, pm_core_file_close)

/* These belong to the core. Threads are in the order of their IDs; an unknown name is empty. */
PmProcess *pm_core_file_process(PmCoreFile *core);
PmMemorySnapshot *pm_core_file_memory_snapshot(PmCoreFile *core);

PmSignal pm_core_file_signal(const PmCoreFile *core);

/* When it was taken, or PM_UNKNOWN. */
gint64 pm_core_file_time_us(const PmCoreFile *core);
