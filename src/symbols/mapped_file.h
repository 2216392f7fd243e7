/* Opens the very file that a process has mapped, which its path may no longer name. */
#pragma once

#include "proc/maps.h"
#include "proc/process.h"
#include "symbols/elf_file.h"

/*
 * `mapping` is executable and one of `maps`. `*bias` is what the loader added to the file's
 * addresses. If the file is out of reach, it is put together from memory. NULL if it is not ELF.
 */
PmElfFile *pm_mapped_file_open(const PmProcess *process, const PmMaps *maps,
                               const PmMapping *mapping, guint64 *bias);
