/* Looks for the marks of pmprof.h in a loaded binary, with a read or two, and opens no file. */
#pragma once

#include "proc/maps.h"
#include "proc/memory.h"

typedef struct {
    gboolean has_tag;
    guint64 tag_offset;       /* in the binary's thread-local block */
    guint64 requests_pointer; /* the address of a pointer to the request counts; or 0 */
} PmMarks;

/* `code` is executable, and one of `maps`. FALSE means that the binary is only partly mapped. */
gboolean pm_tag_mark_find(const PmMemory *memory, const PmMaps *maps, const PmMapping *code,
                          PmMarks *marks);
