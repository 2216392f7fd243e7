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

/* For a process that can open no file itself. Both functions return a descriptor, or -1. */
typedef struct {
    /* Candidate number `index`, from 0, for a build ID or for the name of a .dwo or .dwp file. */
    int (*open)(const char *key, guint index);
    int (*fetch)(const char *build_id);
} PmDebugFileBroker;

/* From now on, all searches ask `broker`, which must last, and look nowhere else. */
void pm_debug_files_use_broker(const PmDebugFileBroker *broker);

/* Fetches a debug file if $DEBUGINFOD_URLS names servers. Returns a descriptor, or -1. */
int pm_debug_file_fetch(const char *build_id, GError **error);

/* Finds the file that dwz shares between binaries. */
PmElfFile *pm_debug_file_find_shared(const PmDebugSearch *search, const char *build_id,
                                     const char *link);

/* Finds the first file that `accept` takes of those that a link to a .dwo or .dwp file can mean. */
typedef gboolean (*PmDebugFileTest)(const PmElfFile *file, void *data);
PmElfFile *pm_debug_file_find_split(const PmDebugSearch *search, const char *link,
                                    PmDebugFileTest accept, void *data);
