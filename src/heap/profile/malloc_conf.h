/* The options that a process gave its jemalloc, as far as they can be read without a call. */
#pragma once

#include "symbols/space.h"

typedef struct {
    gboolean is_profiling;
    gboolean writes_dumps; /* by itself, while it runs or as it exits */
    char *prefix;          /* perhaps relative to the process's directory */
} PmMallocConf;

/* From the program's `malloc_conf` variable, then /etc/malloc.conf, then its environment. */
void pm_malloc_conf_read(PmSpace *space, PmMallocConf *conf);
void pm_malloc_conf_deinit(PmMallocConf *conf);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmMallocConf, pm_malloc_conf_deinit)

/* MALLOC_CONF, or what a jemalloc with a prefix reads in its place. */
const char *pm_malloc_conf_variable(PmSpace *space);
