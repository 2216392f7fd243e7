#pragma once

#include "profile/capture.h"
#include "store/store.h"

/*
 * Stores a list of PmCapture, whose text and stacks are from one pool: all of them or none.
 * One that the store has already is passed over. `*added`, if not NULL, counts the others.
 */
gboolean pm_store_add(PmStore *store, const GPtrArray *captures, guint *added, GError **error);
