/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include "proc/process.h"
#include "symbols/source.h"

typedef struct PmPerfMap PmPerfMap;

PmPerfMap *pm_perf_map_create(void);
void pm_perf_map_destroy(PmPerfMap *map);

/* Opens the process's file, if it has one that can be trusted; else -1. */
int pm_perf_map_open(const PmProcess *process);

/* Reads what the process has written since the last call. FALSE if it has no map. */
gboolean pm_perf_map_update(PmPerfMap *map, const PmProcess *process);

/* Takes in whole lines of "START SIZE NAME". An entry replaces those that it overlaps. */
void pm_perf_map_add_lines(PmPerfMap *map, char *lines);

/* From an entry's name, sets a function that has no signature and no mark of its tier. */
typedef void (*PmPerfMapParser)(const char *text, PmPosition *position);

/* FALSE if nothing covers `address`. Without `parse`, it knows V8's and Java's spelling. */
gboolean pm_perf_map_lookup(const PmPerfMap *map, guint64 address, PmPerfMapParser parse,
                            PmPosition *position);

/*
 * "shop.Cart.add" from "void shop.Cart.add(int)". A word that begins with one of `modifiers`, a
 * list that may be NULL, belongs to the return type in spite of its parenthesis.
 */
char *pm_perf_map_strip_signature(const char *text, const char *const *modifiers);
