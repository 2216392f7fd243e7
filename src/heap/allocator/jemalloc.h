/*
 * jemalloc's mallctl in a live process, whether it is in a library or in the executable, and
 * with or without a prefix. PM_ERROR_NOT_FOUND: there is no mallctl, or it lacks that name.
 */
#pragma once

#include "inject/call_list.h"
#include "symbols/space.h"

/* Reads a value of exactly `size` bytes, at most 8; "opt.prof" has one. */
gboolean pm_jemalloc_read(PmCaller *caller, PmSpace *space, const char *name, void *value,
                          gsize size, GError **error);

/* Writes a text that jemalloc does not keep, such as the path for "prof.dump". */
gboolean pm_jemalloc_write_text(PmCaller *caller, PmSpace *space, const char *name,
                                const char *text, GError **error);
