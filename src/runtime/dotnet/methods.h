/* Names the managed code of a .NET process, without stopping it. */
#pragma once

#include "proc/process.h"

typedef struct PmDotnetMethods PmDotnetMethods;

/* It costs nothing until the first name. `process` must outlive it. */
PmDotnetMethods *pm_dotnet_methods_create(const PmProcess *process);
void pm_dotnet_methods_destroy(PmDotnetMethods *methods);

/* Says that the process has run, so that what is known must be checked again. */
void pm_dotnet_methods_age(PmDotnetMethods *methods);

/*
 * Sets `*name`, to NULL if no method is at `address`. FALSE if the process has a runtime that
 * cannot tell; the reason is logged once.
 */
gboolean pm_dotnet_methods_name(PmDotnetMethods *methods, const PmMaps *maps, guint64 address,
                                char **name);
