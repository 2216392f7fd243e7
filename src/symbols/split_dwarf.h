/* -gsplit-dwarf leaves a skeleton of each unit in the binary, and its entries in another file. */
#pragma once

#include "symbols/debug_files.h"

#include <elfutils/libdw.h>

typedef struct PmSplitDwarf PmSplitDwarf;

/* `file` holds the skeletons, and must outlive the result. */
PmSplitDwarf *pm_split_dwarf_create(const PmElfFile *file);
void pm_split_dwarf_destroy(PmSplitDwarf *split);

/*
 * The unit that has the entries of `unit`: from the binary's .dwp file or the unit's .dwo file if
 * it is a skeleton and they are found, and else itself. Lines stay with the skeleton.
 */
Dwarf_Die pm_split_dwarf_entries(PmSplitDwarf *split, const PmDebugSearch *search, Dwarf_Die *unit);
