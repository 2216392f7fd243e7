/* File descriptors. */
#pragma once

#include <glib.h>

/* Closes `*fd` unless it is negative, and sets it to -1. errno is kept. */
void pm_close(int *fd);

#define pm_autofd __attribute__((cleanup(pm_close)))

/* Reads to the end of the file. More than `limit` bytes fail with EFBIG. NULL sets errno. */
GString *pm_read_all(int fd, gsize limit);

/* As pm_read_all, for `path` relative to the directory `dir`. */
GString *pm_read_file_at(int dir, const char *path, gsize limit);

/* As much of a small file as fits, as a string, in one read and with no allocation. */
gboolean pm_read_text(int fd, char *text, gsize capacity);
gboolean pm_read_text_at(int dir, const char *path, char *text, gsize capacity);

/* All of a user's file, which may be large. */
typedef struct {
    GString *bytes; /* they may be changed, but not added to */
    GString mapped;
} PmContent;

/* As pm_read_all, but a regular file is mapped and not copied. `content` must be zeroed. */
gboolean pm_content_load(int fd, gsize limit, PmContent *content);
void pm_content_deinit(PmContent *content);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmContent, pm_content_deinit)

/* FALSE sets errno. */
gboolean pm_write_all(int fd, const void *data, gsize size);

/* Likewise, at an offset. It moves the file's position. */
gboolean pm_write_at(int fd, guint64 offset, const void *data, gsize size);

/* Returns a file that lives in memory and holds `data`, or -1. */
int pm_memory_file(const void *data, gsize size, GError **error);
