/* A .dwp file, which packs the .dwo files of a binary. libdw opens one only by its own path. */
#pragma once

#include "symbols/elf_file.h"

/* The .dwo file of the unit with this ID, in memory; NULL if it has none, or there is no room. */
PmElfFile *pm_dwarf_package_extract(const PmElfFile *package, guint64 id);
