/*
 * Engine `attach`: GDB stops every thread of the live process until it has unwound them all. The
 * process runs on afterwards, whatever becomes of GDB or pmprof.
 */
#pragma once

#include "gdb/session.h"

/* Work to do on the target while GDB holds it. GDB waits for it, but not for long. */
typedef struct {
    void (*run)(void *data); /* NULL for none */
    void *data;
    gboolean was_in_time; /* set if the target was held from its start to its end */
} PmGdbCallback;

/* Returns frames by thread ID, as pm_gdb_output_frames does. `*pause` is set even on failure. */
GHashTable *pm_gdb_attach(const PmGdbSettings *settings, PmSpace *space, PmGdbCallback *callback,
                          gint64 *pause, GError **error);
