/* Turns the addresses that an engine found into named frames. All engines share this. */
#pragma once

#include "profile/stack.h"
#include "symbols/space.h"

/*
 * `kernel` holds function names and may be NULL, and `sites` holds PmSite, both leaf first.
 * A space must always be used with the same pool.
 */
const PmStack *pm_frames_name(PmSpace *space, PmPool *pool, char **kernel, const GArray *sites,
                              gboolean complete);

/* The step of it for one site in a binary: appends PmFrame. `deferred` may be NULL. */
void pm_frames_append_native(const PmModule *module, const PmProcess *process,
                             PmDeferredNames *deferred, PmPool *pool, const PmSite *site,
                             GPtrArray *stack);
