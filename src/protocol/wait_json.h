/* Waits in a capture's JSON. docs/reference/formats.md has the keys. */
#pragma once

#include "profile/capture.h"

/* A thread's `waits_for`. `holder_stacks` gives each holder's stack its index. */
json_t *pm_wait_to_json(const PmWait *wait, GHashTable *holder_stacks);

json_t *pm_deadlocks_to_json(const GArray *waits);

/* Only what a lock profile needs. `holder_stacks` holds PmStack. FALSE if it is no wait. */
gboolean pm_wait_from_json(const json_t *encoded, const GPtrArray *holder_stacks, PmPool *pool,
                           PmWait *wait);
