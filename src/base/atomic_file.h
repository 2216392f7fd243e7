/* A private file that has no name until it is whole, so that no failure leaves a part of it. */
#pragma once

#include <glib.h>

typedef struct {
    int fd; /* for reading and writing */
    int directory;
    char *path;
} PmAtomicFile;

/* Refuses a path that holds anything but a regular file. A link is never followed. */
PmAtomicFile *pm_atomic_file_create(const char *path, GError **error);
void pm_atomic_file_destroy(PmAtomicFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmAtomicFile, pm_atomic_file_destroy)

/* Fails with PM_ERROR_LIMIT unless the file system has this much free. */
gboolean pm_atomic_file_check_space(const PmAtomicFile *file, guint64 bytes, GError **error);

/* Puts it on the disk, and in the place of any earlier file. */
gboolean pm_atomic_file_publish(const PmAtomicFile *file, GError **error);
