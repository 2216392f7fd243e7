/* Maglev's code has no table of positions, so a place in it is known by an exit's translation. */
#pragma once

#include "runtime/v8/deopt.h"

enum { PM_V8_NO_EXIT = -1, PM_V8_RETURNS = -2 };

/* PmV8Row for each return address that has an exit, with its number; or NULL. */
GArray *pm_v8_maglev_read_safepoints(const PmV8Heap *heap, guint64 end_of_instructions);

/*
 * The exit of the call that returns to `offset`, or else of the next check or call that the code at
 * `start` comes to from there. PM_V8_RETURNS if it returns first.
 */
gint64 pm_v8_maglev_find_exit(const PmV8Deopt *deopt, const GArray *safepoints, guint64 start,
                              gint64 offset, gboolean is_leaf);
