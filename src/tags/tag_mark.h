/* Looks for the tag of pmprof.h in a loaded binary, with a read or two, and opens no file. */
#pragma once

#include "proc/maps.h"
#include "proc/memory.h"

typedef enum {
    PM_MARK_ABSENT,
    PM_MARK_FOUND,
    PM_MARK_TOO_EARLY, /* the binary is only partly mapped */
} PmMarkResult;

/* `code` is executable, and one of `maps`. `*offset` is in the binary's thread-local block. */
PmMarkResult pm_tag_mark_find(const PmMemory *memory, const PmMaps *maps, const PmMapping *code,
                              guint64 *offset);
