#pragma once

#include "profile/capture.h"
#include "store/backend.h"
#include "store/sqlite/store.h"

/*
 * Stores a list of PmCapture, whose text and stacks are from one pool: all of them or none.
 * One that the store has already is passed over. `*added`, if not NULL, counts the others.
 */
gboolean pm_store_add(PmStore *store, const GPtrArray *captures, guint *added, GError **error);

/* What the last pm_store_add_metered kept for the capture's process; "" if nothing. */
char *pm_store_meter(PmStore *store, const PmCapture *capture, GError **error);

/* Stores one capture, and with it the state of its process's meter, for `lifetime` at least. */
gboolean pm_store_add_metered(PmStore *store, PmCapture *capture, const char *state,
                              gint64 lifetime, guint *added, GError **error);

/* Counts the captures that came by upload. No daemon prunes a store that has taken one. */
#define PM_COLLECTED_COUNTER "collected_captures"

/* The same for a collector's list of PmIntake, in one transaction. */
gboolean pm_store_collect(PmStore *store, const GPtrArray *intakes, GError **error);
