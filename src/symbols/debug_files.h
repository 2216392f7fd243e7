/* Finds debug information that is kept apart from a binary. */
#pragma once

#include "proc/process.h"
#include "symbols/elf_file.h"

typedef struct {
    const PmProcess *process;
    const char *path;  /* the binary's, as the process sees it */
    char **debug_dirs; /* in pmprof's own file system; may be NULL */
} PmDebugSearch;

/* By build ID, then by .gnu_debuglink; in the target's root, then in pmprof's. NULL if none. */
PmElfFile *pm_debug_file_find(const PmDebugSearch *search, const PmElfFile *binary);

/* Finds the file that dwz shares between binaries. */
PmElfFile *pm_debug_file_find_shared(const PmDebugSearch *search, const char *build_id,
                                     const char *link);
