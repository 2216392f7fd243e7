/*
 * Group commit. Request threads decode their batches in turn, and wait. One writer thread gives all
 * that wait to the backend in one call, so they share a transaction, or an insert.
 */
#pragma once

#include "store/backend.h"

/* The most bytes of unpacked batches that may be in hand. A lone batch may be larger. */
enum { PM_MAX_QUEUED_BYTES = 24 << 20 };

typedef struct PmIntakeQueue PmIntakeQueue;

/*
 * The backend must outlive it, and nothing else may call the backend's `add` or `prune`.
 * A `retention` of 0 keeps everything.
 */
PmIntakeQueue *pm_intake_start(PmBackend *backend, gint64 retention);

/* No call of pm_intake_submit may be under way. */
void pm_intake_stop(PmIntakeQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmIntakeQueue, pm_intake_stop)

typedef struct {
    PmId id;
    guint added, repeated; /* captures */
} PmBatchReceipt;

/* Whether a batch of this size could be submitted now. It takes no room. */
gboolean pm_intake_expect(PmIntakeQueue *queue, gsize size, GError **error);

/*
 * Decodes the batch in `body`, and returns once it is stored. Any thread may call it. If the queue
 * is full, it fails at once with PM_ERROR_UNAVAILABLE.
 */
gboolean pm_intake_submit(PmIntakeQueue *queue, const GString *body, PmBatchReceipt *receipt,
                          GError **error);

/* The bytes of the batches that are being decoded or stored, or wait for that. */
gsize pm_intake_queued_bytes(PmIntakeQueue *queue);

/* Whether the last attempt to drop old captures failed. */
gboolean pm_intake_has_failed_to_prune(PmIntakeQueue *queue);
