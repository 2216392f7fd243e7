/* How a helper program confines itself before it touches what it cannot trust. */
#pragma once

#include <glib.h>

typedef struct {
    const int *calls; /* system calls to allow, beyond memory, the clock and open descriptors */
    gsize call_count;
    guint max_files;
    /*
     * Answers `open` from the descriptors that are there: with one of them, or a negative errno.
     * It runs in a signal handler, and grants nothing: the kernel never carries such a call out.
     */
    int (*open)(const char *path);
} PmSandbox;

/*
 * Gives up all privilege and all other system calls, for good. The limit on data becomes that of
 * all memory and of each file. There must be one thread, and `sandbox` must last. FALSE sets errno.
 */
gboolean pm_sandbox_enter(const PmSandbox *sandbox);
