/* Recognising a .NET runtime in a process. */
#pragma once

#include "proc/process.h"

#define PM_DOTNET_RUNTIME "libcoreclr.so"
#define PM_DOTNET_DAC "libmscordaccore.so"

/* It holds code and types, so that the runtime writes through one mapping and runs another. */
#define PM_DOTNET_OWN_MEMORY "memfd:doublemapper"

typedef struct {
    guint64 base;  /* where the runtime's library is loaded */
    int major;     /* 0 if the version is not known */
    char name[48]; /* ".NET 8.0.15" */
    char build[80];
    char *dac_path; /* as the process sees it */
} PmDotnet;

/* Whether the process has loaded a .NET runtime, supported or not. It looks at the maps alone. */
gboolean pm_dotnet_is_present(const PmMaps *maps);

/*
 * Fails with PM_ERROR_NOT_FOUND if there is no runtime, and with PM_ERROR_INVALID and a message
 * that names it if it is not supported. `runtime` must be zeroed.
 */
gboolean pm_dotnet_find(const PmProcess *process, const PmMaps *maps, PmDotnet *runtime,
                        GError **error);

void pm_dotnet_deinit(PmDotnet *runtime);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmDotnet, pm_dotnet_deinit)

/* Opens the data access library that belongs to the runtime, or returns -1. */
int pm_dotnet_open_dac(const PmProcess *process, const PmDotnet *runtime, GError **error);
