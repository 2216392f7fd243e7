/* Finds debug information that is kept apart from a binary. */
#pragma once

#include "proc/process.h"
#include "symbols/elf_file.h"

typedef struct {
    const PmProcess *process;
    const char *path;  /* the binary's, as the process sees it */
    char **debug_dirs; /* in pmprof's own file system; may be NULL */
} PmDebugSearch;

/*
 * By build ID, then by .gnu_debuglink, each in the target's root and in pmprof's; then from
 * debuginfod; then the symbols that the binary has packed in .gnu_debugdata. NULL if there is none.
 */
PmElfFile *pm_debug_file_find(const PmDebugSearch *search, const PmElfFile *binary);

/* Finds the file that dwz shares between binaries. */
PmElfFile *pm_debug_file_find_shared(const PmDebugSearch *search, const char *build_id,
                                     const char *link);

/* Finds the first file that `accept` takes of those that a link to a .dwo or .dwp file can mean. */
typedef gboolean (*PmDebugFileTest)(const PmElfFile *file, void *data);
PmElfFile *pm_debug_file_find_split(const PmDebugSearch *search, const char *link,
                                    PmDebugFileTest accept, void *data);
