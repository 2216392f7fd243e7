/* Engine `attach`: GDB stops every thread of the live process until it has unwound them all. */
#pragma once

#include "gdb/guard.h"

/* Returns frames by thread ID, as pm_gdb_output_frames does. `*pause` is set even on failure. */
GHashTable *pm_gdb_attach(const PmGdbSettings *settings, PmSpace *space, PmGdbCallback *callback,
                          gint64 *pause, GError **error);
