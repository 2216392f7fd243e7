/*
 * An inlined function with no linkage name takes the name of its copy that is not inlined, if its
 * unit has one. With GCC's -g1 and clang's -gline-tables-only, nothing else tells its scope.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

/* Those of one unit. */
typedef struct PmCopies PmCopies;

/* `symbols` is a table of PmSymbol that outlives the result, and `unit` has the lines. */
PmCopies *pm_copies_create(const GArray *symbols, Dwarf_Die *unit);
void pm_copies_destroy(PmCopies *copies);

/* For each function of the unit that has an entry and code, before any is asked for. */
void pm_copies_add(PmCopies *copies, Dwarf_Die *function, guint64 start);

/* The name for an inlined call, or NULL. */
char *pm_copies_name(PmCopies *copies, Dwarf_Die *call);
