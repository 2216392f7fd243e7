/* What the debug directories hold at one moment. It never changes, so threads can share it. */
#pragma once

#include <glib.h>

typedef struct PmDebugIndex PmDebugIndex;

typedef struct {
    char *path;
    char *key; /* NULL if it is of no use */
    guint64 size;
    guint64 stamp; /* changes when the file does */
} PmIndexedFile;

/*
 * Walks the directories, which may be NULL. A file's build ID is taken from its place in a
 * .build-id tree, or from `previous` if that has it unchanged, or else read by a helper.
 * `previous` may be NULL, and `cancel` is as in PmChannel.
 */
PmDebugIndex *pm_debug_index_scan(char **directories, const PmDebugIndex *previous, int cancel);

PmDebugIndex *pm_debug_index_ref(PmDebugIndex *index);
void pm_debug_index_unref(PmDebugIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmDebugIndex, pm_debug_index_unref)

/* How long the walk took, apart from the helper. */
gint64 pm_debug_index_walk_time(const PmDebugIndex *index);

/*
 * The PmIndexedFile for a build ID or for a .dwo file's name, or NULL. Any name of a .dwp file
 * gives them all, since only their content tells which is a build's.
 */
const GPtrArray *pm_debug_index_find(const PmDebugIndex *index, const char *key);

/* Changes when those files do. It is 0 if there are none. */
guint64 pm_debug_index_stamp(const PmDebugIndex *index, const char *key);

/* Returns a descriptor; or logs why not, and returns -1. */
int pm_indexed_file_open(const PmIndexedFile *file);

/* Whether an ELF file could have that build ID. */
gboolean pm_is_elf_build_id(const char *text);
