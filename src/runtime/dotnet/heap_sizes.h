/* The size of a .NET heap by generation. The target is never stopped for it. */
#pragma once

#include "symbols/space.h"

/* In bytes, as SOS's `eeheap -gc` gives them: free space between objects is included. */
typedef struct {
    gint64 gen0, gen1, gen2, large, pinned;
    char version[32]; /* of the runtime, such as "8.0.15" */
} PmDotnetSizes;

/*
 * Fails with PM_ERROR_NOT_FOUND if the process is not .NET. A reading that a collection tore is
 * tried again for up to a second, and then fails with PM_ERROR_UNAVAILABLE.
 */
gboolean pm_dotnet_sizes_read(PmSpace *space, PmDotnetSizes *sizes, GError **error);
