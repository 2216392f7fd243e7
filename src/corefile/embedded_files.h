/* The files that go into a core's annex, so that it can be read when they are gone. */
#pragma once

#include "base/json.h"
#include "symbols/space.h"

/* A table of GBytes by the part's name. */
GHashTable *pm_luggage_create(void);

/* Adds what is mapped now and not there yet: binaries, their debug files, and .NET's assemblies and
 * library. */
void pm_luggage_add_binaries(GHashTable *luggage, PmSpace *space);

/* These replace an earlier part. If there is no such file, they do nothing. */
void pm_luggage_add_perf_map(GHashTable *luggage, const PmProcess *process);
void pm_luggage_add_proc_file(GHashTable *luggage, const PmProcess *process, const char *name);

guint64 pm_luggage_size(GHashTable *luggage);

/* Appends it all to a core, with `facts`, an object, in the index. FALSE sets errno. */
gboolean pm_luggage_write(GHashTable *luggage, json_t *facts, int fd);
