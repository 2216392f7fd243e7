/* Lists the blocks that a program has from glibc's malloc and has not freed. */
#pragma once

#include "heap/census/glibc_walk.h"

/* A heap that is in the middle of a change, or damaged, fails with PM_ERROR_UNAVAILABLE. */
gboolean pm_glibc_list_blocks(const PmGlibcWalk *walk, GError **error);
