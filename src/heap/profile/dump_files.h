/*
 * The dumps that jemalloc writes by itself, which it names PREFIX.PID.SEQUENCE.KIND.heap.
 * From 5.3.1 on, with prof_pid_namespace, the inode of that namespace comes before the PID.
 */
#pragma once

#include "formats/jemalloc_dump.h"

#include <sys/stat.h>

typedef struct {
    char *name;
    int pid;               /* as the process knew it */
    guint64 pid_namespace; /* 0 if the name has none */
    guint64 sequence;
    gboolean is_at_exit;
    gint64 time_us;
    uid_t owner;
} PmHeapDumpFile;

/* When a file was last written, as `time_us` has it. */
gint64 pm_heap_dump_file_time_us(const struct stat *status);

/* Fills in what the name tells, but not `name`. With a NULL `stem`, any will do. */
gboolean pm_heap_dump_file_parse_name(const char *name, const char *stem, PmHeapDumpFile *file);

/*
 * The regular files (PmHeapDumpFile) in `directory` whose prefix is `stem`, the oldest first.
 * A `pid` of 0 stands for any.
 */
GArray *pm_heap_dump_files_list(int directory, const char *stem, int pid);

/* Leaves at most `most` of the files, evenly chosen, and always the last two. */
void pm_heap_dump_files_thin(GArray *files, guint most);

/* Reads a regular file of `directory`, never through a link. `time_us` may be NULL. */
PmJemallocDump *pm_heap_dump_file_read(int directory, const char *name, gint64 *time_us,
                                       GError **error);

/* The same for an open file, which the messages call `name`. `fd` may be a failure with errno. */
PmJemallocDump *pm_heap_dump_file_read_fd(int fd, const char *name, gint64 *time_us,
                                          GError **error);
