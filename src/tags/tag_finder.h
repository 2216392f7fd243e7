/* Finds the variables that hold a process's experiments: pmprof.h's tag, and those named. */
#pragma once

#include "symbols/space.h"
#include "tags/tag_reader.h"

typedef struct PmTagFinder PmTagFinder;

/* `options` are valid arguments of --experiment-var, or NULL. The space must outlive the finder. */
PmTagFinder *pm_tag_finder_create(PmSpace *space, char **options);
void pm_tag_finder_destroy(PmTagFinder *finder);

/*
 * PmTagVariable, for the space as it is now; they belong to the finder. Each binary is searched
 * once. What is asked for and cannot be found is logged.
 */
const GArray *pm_tag_finder_update(PmTagFinder *finder);
