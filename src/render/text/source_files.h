/* Source files, by the paths that a profile gives. Those are a target's word, and lead only into
 * the directories. */
#pragma once

#include <glib.h>

typedef struct PmSourceFiles PmSourceFiles;

/* Fails unless each is a directory. */
gboolean pm_source_dirs_check(char *const *dirs, GError **error);

/* `dirs` must outlive the result, and may be NULL. */
PmSourceFiles *pm_source_files_create(char *const *dirs);
void pm_source_files_destroy(PmSourceFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSourceFiles, pm_source_files_destroy)

typedef struct {
    char *path; /* where it was found */
    char **lines;
    guint count;
} PmSourceFile;

/*
 * The file with the longest ending of `path` in a directory, unless that is hidden, no text, or too
 * short to have `last_line`; else NULL. It belongs to `files`.
 */
const PmSourceFile *pm_source_files_find(PmSourceFiles *files, const char *path, int last_line);
