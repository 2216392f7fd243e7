/* Notices new descendants of a process, cheaply enough to ask a hundred times a second. */
#pragma once

#include <glib.h>

typedef struct PmFamily PmFamily;

PmFamily *pm_family_create(int ancestor);
void pm_family_destroy(PmFamily *family);

/* The PIDs (int) of descendants that no earlier call returned. */
GArray *pm_family_newcomers(PmFamily *family);
