/* The files that go into a core's trailer, so that it can be read when they are gone. */
#pragma once

#include "symbols/space.h"

/* A table of GBytes by the part's name. */
GHashTable *pm_embedded_files_create(void);

/* Adds what is mapped now and not there yet: binaries, their debug files, and its runtime's. */
void pm_embedded_files_add_binaries(GHashTable *embedded, PmSpace *space);

/* These replace an earlier part. If there is no such file, they do nothing. */
void pm_embedded_files_add_perf_map(GHashTable *embedded, const PmProcess *process);
void pm_embedded_files_add_proc_file(GHashTable *embedded, const PmProcess *process,
                                     const char *name);

guint64 pm_embedded_files_size(GHashTable *embedded);
