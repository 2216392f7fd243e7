/* Opens the very file that a process has mapped, which its path may no longer name. */
#pragma once

#include "proc/maps.h"
#include "proc/process.h"
#include "symbols/elf_file.h"

typedef struct {
    guint64 bias;     /* what the loader added to the file's addresses */
    const char *path; /* the mapping's, unless the code was moved out of its file's mapping */
} PmPlacement;

/*
 * `mapping` is executable and one of `maps`. If the file is out of reach, it is put together from
 * memory. NULL if the code is from no ELF file.
 */
PmElfFile *pm_mapped_file_open(const PmProcess *process, const PmMaps *maps,
                               const PmMapping *mapping, PmPlacement *placement);

/* Tells a loaded file from another that takes its place, with the same address, path and inode. */
typedef struct {
    guint64 address;
    gsize size;
    gint64 modified;
    guint8 bytes[32];
} PmFingerprint;

void pm_fingerprint_take(const PmElfFile *file, guint64 bias, PmFingerprint *print);

/* It takes one read of the process. Memory that cannot be read counts as unchanged. */
gboolean pm_fingerprint_holds(const PmFingerprint *print, const PmProcess *process,
                              const PmElfFile *file);
