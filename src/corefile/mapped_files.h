/*
 * The files that a core's process had mapped. Each is looked for in the trailer, then in the root,
 * when it is first needed. One that is missing, or is not the one that was mapped, is logged.
 */
#pragma once

#include "base/json.h"
#include "corefile/segments.h"
#include "memory/memory_snapshot.h"

/* Set all but the last field. What they point to must outlive this. */
typedef struct {
    PmMemory memory; /* set by pm_core_files_init: reads what the core leaves to the files */
    const PmCoreSegments *core;
    const json_t *trailer; /* may be NULL */
    const PmMemorySnapshot *snapshot;
    int root;
    const char *root_name;  /* NULL unless the user chose the root, and so vouches for its files */
    const char *executable; /* the user's file for the program; may be NULL */
    guint64 entry_point;
    GHashTable *by_inode;
} PmCoreFiles;

void pm_core_files_init(PmCoreFiles *files);
void pm_core_files_deinit(PmCoreFiles *files);

/* These return a descriptor, or -1. */
int pm_core_files_open_mapped(const PmCoreFiles *files, const PmMapping *mapping);
int pm_core_files_open_part(const PmCoreFiles *files, const char *name);
int pm_core_files_open_path(const PmCoreFiles *files, const char *path);

/* As pm_core_files_open_path, for a file that only its age can tie to the core. */
int pm_core_files_open_unchanged(const PmCoreFiles *files, const char *path);
