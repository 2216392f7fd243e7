/* From a capture's waits to the samples of a lock profile. */
#pragma once

#include "profile/capture.h"

/* Gives a capture that has `waits` its `lock_samples`. Its samples must have their threads' IDs. */
void pm_lock_samples_derive(PmCapture *capture, PmPool *pool);

/* A PmSample for each of those, with the stack of the holder or else of the waiter. */
GArray *pm_lock_samples_as_threads(const PmCapture *capture, gboolean of_holders);
