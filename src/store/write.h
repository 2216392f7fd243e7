#pragma once

#include "profile/capture.h"
#include "store/backend.h"
#include "store/store.h"

/*
 * Stores a list of PmCapture, whose text and stacks are from one pool: all of them or none.
 * One that the store has already is passed over. `*added`, if not NULL, counts the others.
 */
gboolean pm_store_add(PmStore *store, const GPtrArray *captures, guint *added, GError **error);

/* The same for a list of PmIntake, in one transaction. */
gboolean pm_store_add_all(PmStore *store, const GPtrArray *intakes, GError **error);
