/* Where functions begin and end, according to the unwind table. Stripping leaves that intact. */
#pragma once

#include "symbols/elf_file.h"

/* A sorted table of PmRange. */
GArray *pm_extents_build(const PmElfFile *file);
