/* A directory that a command can use whichever user it becomes, and that nobody else can find. */
#pragma once

#include <glib.h>

typedef struct {
    char *outer, *path; /* the last part of `path` is secret, and goes in the environment alone */
    int fd;
} PmCommandDirectory;

/* Under TMPDIR. Even after a failure, it is to be removed. */
gboolean pm_command_directory_make(PmCommandDirectory *directory, GError **error);

/* With the files in it. */
void pm_command_directory_remove(PmCommandDirectory *directory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmCommandDirectory, pm_command_directory_remove)
