/* GDB holding a live process, which runs on afterwards whatever becomes of GDB or pmprof. */
#pragma once

#include "gdb/session.h"

/* Work to do on the target while GDB holds it. GDB waits for it, but not for long. */
typedef struct {
    void (*run)(void *data); /* NULL for none */
    void *data;
    gboolean was_in_time; /* set if the target was held from its start to its end */
} PmGdbCallback;

typedef struct {
    const PmGdbSettings *settings;
    PmSpace *space;
    PmGdbSession *session;
    PmGdbCallback callback;
    gint64 pause; /* set even on failure */
} PmGdbHold;

/* Given the executable, GDB does not look for one while the target is stopped. */
void pm_gdb_hold_add_program(const PmGdbHold *hold);

/* Commands that are added to the session after this run while the target is stopped. */
void pm_gdb_hold_add_attach(const PmGdbHold *hold);

/* Adds the detach, runs GDB, and returns what it printed. */
GString *pm_gdb_hold_run(PmGdbHold *hold, GError **error);
