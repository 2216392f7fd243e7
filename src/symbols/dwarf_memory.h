/* Estimates of the memory that libdw takes. The file's own pages can be reclaimed, so are free. */
#pragma once

#include "symbols/elf_file.h"

#include <elfutils/libdw.h>

/* A section such as ".debug_line" as libdw has unpacked it, or NULL. */
const Elf_Data *pm_dwarf_section(const PmElfFile *file, const char *name);

/* To open a file's DWARF, which unpacks the compressed sections. */
guint64 pm_dwarf_memory_to_open(const PmElfFile *file);

/* To find the compilation unit of an address. `dwarf` is the file's. */
guint64 pm_dwarf_memory_to_index(const PmElfFile *file, Dwarf *dwarf);

/* To list the functions and lines of one of the file's units. */
guint64 pm_dwarf_memory_of_unit(const PmElfFile *file, Dwarf_Die *unit);
