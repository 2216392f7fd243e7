/* Keeps a store within its bounds by dropping the oldest captures. */
#pragma once

#include "store/store.h"

typedef struct {
    gint64 retention;
    guint64 max_bytes;
} PmStoreBounds;

enum { PM_LEAST_STORE_SIZE = 128 << 10 };

/* What was dropped before any destination had acknowledged it. The store keeps the totals too. */
typedef struct {
    gint64 captures, samples;
} PmLosses;

/* Quick if there is nothing to do. It lets captures outlive `retention` by a sixteenth. */
gboolean pm_store_prune(PmStore *store, const PmStoreBounds *bounds, gint64 now_us,
                        PmLosses *losses, GError **error);
