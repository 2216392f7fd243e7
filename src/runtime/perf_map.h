/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include "proc/process.h"
#include "symbols/source.h"

typedef struct PmPerfMap PmPerfMap;

PmPerfMap *pm_perf_map_create(void);
void pm_perf_map_destroy(PmPerfMap *map);

/* Opens the process's file, if it has one that can be trusted; else -1. */
int pm_perf_map_open(PmPerfMap *map, const PmProcess *process);

/* Reads what the process has written since the last call. FALSE if it has no map. */
gboolean pm_perf_map_update(PmPerfMap *map, const PmProcess *process);

/* Takes in whole lines of "START SIZE NAME". An entry replaces those that it overlaps. */
void pm_perf_map_add_lines(PmPerfMap *map, char *lines);

/* The function has no signature and no mark of its tier. FALSE if nothing covers `address`. */
gboolean pm_perf_map_lookup(const PmPerfMap *map, guint64 address, PmPosition *position);
