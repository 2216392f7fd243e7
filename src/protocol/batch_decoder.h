/*
 * Decodes a stream of batches into a pool that they share, so that a frame or stack that keeps
 * coming is allocated and hashed once. Only equal contents are shared: a batch claims no IDs for
 * them.
 */
#pragma once

#include "profile/capture.h"

/* A pool that has passed this is left to the batches that use it, and a new one is begun. */
enum { PM_MAX_SHARED_POOL = 32 << 20 };

typedef struct PmBatchDecoder PmBatchDecoder;

PmBatchDecoder *pm_batch_decoder_create(void);
void pm_batch_decoder_destroy(PmBatchDecoder *decoder);

typedef struct {
    PmId id;
    GPtrArray *captures; /* PmCapture. The IDs of their stacks and frames have been computed */
    PmPool **pool;       /* a reference that keeps them alive; nothing may be added to it */
} PmBatch;

/*
 * Any thread may call it. They take turns, since a document takes many times its size in memory.
 * The batch may outlive the decoder.
 */
PmBatch *pm_batch_decoder_read(PmBatchDecoder *decoder, const GString *body, GError **error);

void pm_batch_destroy(PmBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmBatch, pm_batch_destroy)
