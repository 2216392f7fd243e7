/*
 * The stacks and frames that the store was lately found to have in one week, which need not be
 * asked for again. A server can lose rows, so they are believed only while it has the last capture
 * that was stored after them.
 */
#pragma once

#include "profile/capture.h"
#include "store/clickhouse/session.h"

typedef struct PmChKnown {
    GHashTable *stacks, *frames; /* sets of IDs */
    gint64 last_time_us;
    PmId last_process;
} PmChKnown;

PmChKnown *pm_ch_known_create(void);
void pm_ch_known_destroy(PmChKnown *known);
void pm_ch_known_forget(PmChKnown *known);

/* Adds to `*found` how many rows that capture has. */
gboolean pm_ch_find_capture(PmChSession *session, gint64 time_us, PmId process, gint64 *found,
                            GError **error);

/* Forgets all, unless it is of that week, within its bound, and still true. */
gboolean pm_ch_known_verify(PmChKnown *known, PmChSession *session, gint64 week, GError **error);

/* Takes those in the set out of `items`, which is by ID, and adds the others to the set. */
void pm_ch_known_sift(GHashTable *set, GHashTable *items);
