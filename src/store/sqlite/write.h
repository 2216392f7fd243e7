#pragma once

#include "profile/capture.h"
#include "store/backend.h"
#include "store/sqlite/store.h"

/*
 * Stores a list of PmCapture, whose text and stacks are from one pool: all of them or none.
 * One that the store has already is passed over. `*added`, if not NULL, counts the others.
 */
gboolean pm_store_add(PmStore *store, const GPtrArray *captures, guint *added, GError **error);

/* Counts the captures that came by upload. No daemon prunes a store that has taken one. */
#define PM_COLLECTED_COUNTER "collected_captures"

/* The same for a collector's list of PmIntake, in one transaction. */
gboolean pm_store_collect(PmStore *store, const GPtrArray *intakes, GError **error);
