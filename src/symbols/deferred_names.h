/*
 * Large debug information takes seconds to read, and no sample can be taken meanwhile. So a frame
 * of such a binary first has only its symbol's name, and gets its lines and inlined calls later.
 */
#pragma once

#include "profile/capture.h"
#include "symbols/binary.h"

typedef struct PmDeferredNames PmDeferredNames;

/* `pool` has all frames and stacks, and must outlive the result. */
PmDeferredNames *pm_deferred_names_create(PmPool *pool);
void pm_deferred_names_destroy(PmDeferredNames *names);

/* Whether frames of `binary`, which `process` maps, are to be deferred. `names` may be NULL. */
gboolean pm_deferred_names_admit(PmDeferredNames *names, PmBinary *binary,
                                 const PmProcess *process);

/* `frame` stands in for those of its address in `binary`, which has just been admitted. */
void pm_deferred_names_add(PmDeferredNames *names, PmBinary *binary, const PmFrame *frame);

/* Whether the next call below would read debug information. */
gboolean pm_deferred_names_are_pending(const PmDeferredNames *names);

/* Replaces the stand-ins in the capture's stacks. Its process may have ended. */
void pm_deferred_names_apply(PmDeferredNames *names, PmCapture *capture);
