/* Freed blocks that malloc still marks as in use: those in fastbins and in threads' caches. */
#pragma once

#include "heap/census/glibc_walk.h"

/* Removes them from the walk's graph, and indexes it. */
gboolean pm_glibc_drop_cached(const PmGlibcWalk *walk, GError **error);
