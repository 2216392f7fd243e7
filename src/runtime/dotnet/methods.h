/* Names the managed code of a .NET process, without stopping it. */
#pragma once

#include "proc/process.h"

typedef struct PmMethods PmMethods;

/* It costs nothing until the first name. `process` must outlive it. */
PmMethods *pm_methods_create(const PmProcess *process);
void pm_methods_destroy(PmMethods *methods);

/* Says that the process has run, so that what is known must be checked again. */
void pm_methods_age(PmMethods *methods);

/*
 * Sets `*name`, to NULL if no method is at `address`. FALSE if the process has a runtime that
 * cannot tell; the reason is logged once.
 */
gboolean pm_methods_name(PmMethods *methods, const PmMaps *maps, guint64 address, char **name);
