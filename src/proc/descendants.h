/* Notices new descendants of a process, cheaply enough to ask a hundred times a second. */
#pragma once

#include <glib.h>

typedef struct PmDescendants PmDescendants;

PmDescendants *pm_descendants_create(int ancestor);
void pm_descendants_destroy(PmDescendants *family);

/* The PIDs (int) of descendants that no earlier call returned. */
GArray *pm_descendants_newcomers(PmDescendants *family);
