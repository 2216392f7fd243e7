/* Keeps a store within its bounds by dropping the oldest captures. */
#pragma once

#include "store/sqlite/store.h"

typedef struct {
    gint64 retention; /* 0 for no limit */
    guint64 max_bytes;
    /* Those in use, and then NULL. With none, any destination's acknowledgement counts. */
    const char *const *destinations;
    gboolean spares_unsent; /* from `retention` only */
} PmStoreBounds;

enum { PM_LEAST_STORE_SIZE = 256 << 10 };

/* What was dropped before every destination had acknowledged it. The store keeps the totals too. */
typedef struct {
    gint64 captures, samples;
} PmLosses;

/*
 * Quick if there is nothing to do. It lets captures outlive `retention` by a sixteenth. For size,
 * it drops those that were stored first, whatever the clock said then. It drops nothing from a
 * store that a collector has added to, and logs that.
 */
gboolean pm_store_prune(PmStore *store, const PmStoreBounds *bounds, gint64 now_us,
                        PmLosses *losses, GError **error);

/*
 * For a large store: prunes by age for about `time_limit`, and counts no losses. If it sets
 * `*has_more`, the next call goes on from there.
 */
gboolean pm_store_prune_some(PmStore *store, gint64 retention, gint64 now_us, gint64 time_limit,
                             gboolean *has_more, GError **error);
