/* A private file that has no name until it is whole, so that no failure leaves a part of it. */
#pragma once

#include <glib.h>

typedef struct {
    int fd; /* for reading and writing */
    int directory;
    char *path;
} PmDraft;

/* Refuses a path that holds anything but a regular file. A link is never followed. */
PmDraft *pm_draft_create(const char *path, GError **error);
void pm_draft_destroy(PmDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmDraft, pm_draft_destroy)

/* Fails with PM_ERROR_LIMIT unless the file system has this much free. */
gboolean pm_draft_check_space(const PmDraft *draft, guint64 bytes, GError **error);

/* Puts it on the disk, and in the place of any earlier file. */
gboolean pm_draft_publish(const PmDraft *draft, GError **error);
