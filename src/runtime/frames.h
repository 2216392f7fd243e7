/* Turns the addresses that an engine found into named frames. All engines share this. */
#pragma once

#include "profile/stack.h"
#include "symbols/space.h"

/* One frame as the machine has it. */
typedef struct {
    guint64 address; /* within the instruction that runs, or within the call that is under way */
    gboolean is_signal_frame;
    gboolean is_planted; /* a fiber's bottom: the start of a function that nothing called */
    gboolean inferred;
    guint64 sp; /* where the frame begins; only the native unwinder sets it */
} PmSite;

/*
 * `kernel` holds function names and may be NULL, and `sites` holds PmSite, both leaf first.
 * A space must always be used with the same pool.
 */
const PmStack *pm_frames_name(PmSpace *space, PmPool *pool, char **kernel, const GArray *sites,
                              gboolean complete);
