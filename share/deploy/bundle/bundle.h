/* What a bundle's launcher and its preloaded library share. */
#pragma once

#include <stdlib.h>

/* The image's own LD_PRELOAD has this name while the bundle's loader is at work. */
#define HIDDEN_PRELOAD "PMPROF_HIDDEN_PRELOAD"

static inline void rename_variable(const char *from, const char *to)
{
    const char *value = getenv(from);
    if (value && setenv(to, value, 1) == 0)
        unsetenv(from);
}
