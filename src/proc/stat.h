/* The `stat` and `status` files of a process or thread. */
#pragma once

#include <glib.h>

typedef struct {
    char name[64];
    char state; /* R, S, D, T, t, Z, ... */
    int parent;
    gboolean is_kernel_thread;
    gboolean is_kernel_worker; /* of a user's process, but it never leaves the kernel */
    gboolean is_io_worker;     /* one of those, for io_uring */
    gboolean is_exiting;
    int threads;
    guint64 start_time;  /* clock ticks since boot */
    guint64 stack_start; /* where the first thread's stack began; 0 without permission */
    int exit_signal;
    int cpu; /* on which it ran last */
} PmStat;

gboolean pm_stat_parse(const char *text, PmStat *stat);

/* Reads `path` relative to the directory `dir`. FALSE means that the task has gone. */
gboolean pm_stat_read(int dir, const char *path, PmStat *stat);

/* Likewise for a thread. `task_dir` is /proc/PID/task. */
gboolean pm_stat_of_thread(int task_dir, int tid, PmStat *stat);

/* Reads the file of a process, unless it has exited. */
gboolean pm_stat_of_live(int pid, PmStat *stat);

/* As pm_read_text_at, for /proc/ID/NAME. The ID may be a thread's. */
gboolean pm_proc_read_text(int id, const char *name, char *text, gsize capacity);

/* The words of a `cmdline` file, which may be NULL. They point into it. */
const char **pm_cmdline_words(const GString *cmdline);

/* TRUE also if it cannot be told. */
gboolean pm_has_seccomp(int tid);

/* Puts up to `most` of a thread's children into `pids`, and returns how many. */
guint pm_list_children(int tid, int *pids, guint most);

/* A thread's `status` file; NULL if it has gone. */
GString *pm_status_of_thread(int task_dir, int tid);

/* The text after `key` and its colon in a `status` file, or NULL. */
const char *pm_status_field(const char *status, const char *key);

/* The first number of that field, or -1. */
gint64 pm_status_number(const char *status, const char *key);

/* A field that is a set of signals or capabilities, or 0. */
guint64 pm_status_mask(const char *status, const char *key);

/* The ID that a process or thread has in its own PID namespace. */
int pm_status_inner_id(const char *status, int otherwise);
int pm_inner_id(int id);

/* Appends the numeric names in a directory, such as /proc or /proc/PID/task, to `ids` (int). */
gboolean pm_list_ids(int dir, GArray *ids);
