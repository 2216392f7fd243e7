/* What a program's file says about how much of its heap a preloaded library can see. */
#pragma once

#include <glib.h>

typedef struct {
    const char *obstacle;  /* such as "is statically linked"; NULL if all can be seen */
    gboolean has_profiler; /* a jemalloc that can profile is linked in */
} PmProgramCheck;

/* A script, or a file that cannot be read, has no obstacle. */
PmProgramCheck pm_program_check(const char *path);
