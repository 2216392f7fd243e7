/* Files in a target's file system, which anyone may have prepared. */
#pragma once

#include "proc/process.h"

/*
 * Opens `path` for reading as the process would see it. Symbolic links and ".." cannot leave its
 * root, and anything but a regular file fails with EINVAL without being opened. -1 sets errno.
 */
int pm_root_open(const PmProcess *process, const char *path);

/* Likewise, with the directory `root` as the root. */
int pm_root_open_in(int root, const char *path);

/*
 * Reads a file whose text will be stored. It must be one that the process's user can read, or a
 * link could make pmprof give away another's secret. NULL sets errno.
 */
GString *pm_root_read(const PmProcess *process, const char *path, gsize limit);

/*
 * Opens /tmp/PREFIX<its own PID>SUFFIX, if it can be this process that wrote it. Anyone can write
 * to /tmp, and an earlier process may have had the PID.
 */
int pm_root_open_by_pid(const PmProcess *process, const char *prefix, const char *suffix);

/* Opens for reading what the O_PATH descriptor `handle` names, if it is a regular file. */
int pm_reopen_regular(int handle);

/* An O_PATH descriptor of a directory, found as pm_root_open finds a file. -1 sets errno. */
int pm_root_open_directory(const PmProcess *process, const char *path);
