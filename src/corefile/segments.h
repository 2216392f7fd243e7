/* The outer form of a core file: its ELF header and its segments. */
#pragma once

#include <elf.h>
#include <glib.h>
#include <time.h>

/* No process has memory above this, so a small step from an address in a core cannot wrap. */
#define PM_CORE_ADDRESS_LIMIT (G_MAXUINT64 << 22)

typedef struct {
    int fd;
    const guint8 *bytes; /* the whole file, mapped */
    gsize size;
    struct timespec modified;
    GArray *loads; /* Elf64_Phdr, by address and without overlaps. Their contents are in the file */
    GArray *notes; /* Elf64_Phdr, likewise in the file */
} PmCoreSegments;

/* Takes `fd`. Refuses all but a whole core of this architecture. Errors call the file `name`. */
PmCoreSegments *pm_core_segments_open(int fd, const char *name, GError **error);
void pm_core_segments_close(PmCoreSegments *segments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCoreSegments, pm_core_segments_close)
