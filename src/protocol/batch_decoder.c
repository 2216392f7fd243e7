#include "protocol/batch_decoder.h"

#include "base/quick_json.h"
#include "protocol/batch.h"

#include <malloc.h>

struct PmBatchDecoder {
    GMutex lock;
    PmPool **pool; /* a counted box */
};

static PmPool **share_new_pool(void)
{
    PmPool **pool = g_atomic_rc_box_new(PmPool *);
    *pool = pm_pool_create();
    return pool;
}

static void destroy_pool(void *pool)
{
    pm_pool_destroy(*(PmPool **)pool);
}

static void release(PmPool **pool)
{
    g_atomic_rc_box_release_full((void *)pool, destroy_pool);
}

PmBatchDecoder *pm_batch_decoder_create(void)
{
    PmBatchDecoder *decoder = g_new(PmBatchDecoder, 1);
    g_mutex_init(&decoder->lock);
    decoder->pool = share_new_pool();
    return decoder;
}

void pm_batch_decoder_destroy(PmBatchDecoder *decoder)
{
    release(decoder->pool);
    g_mutex_clear(&decoder->lock);
    g_free(decoder);
}

/* The pool remembers them, so those who store the captures only read it. */
static void compute_ids(const GPtrArray *captures)
{
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        for (guint k = 0; k < capture->samples->len; k++)
            pm_stack_id(g_array_index(capture->samples, PmSample, k).stack);
        for (guint k = 0; capture->lock_samples && k < capture->lock_samples->len; k++) {
            pm_stack_id(g_array_index(capture->lock_samples, PmLockSample, k).waiter);
            pm_stack_id(g_array_index(capture->lock_samples, PmLockSample, k).holder);
        }
        for (guint k = 0; capture->dump && k < capture->dump->allocations->len; k++)
            pm_stack_id(g_array_index(capture->dump->allocations, PmAllocation, k).stack);
    }
}

static GPtrArray *decode(const GString *body, PmPool *pool, PmId *id, GError **error)
{
    enum { LARGE = 1 << 20 };
    json_t *document = pm_json_parse_quickly(body->str, body->len, error);
    GPtrArray *captures = document ? pm_batch_decode(document, pool, id, error) : NULL;
    json_decref(document);
    /* Or each of malloc's arenas would keep the memory of the largest document that it has seen. */
    if (body->len > LARGE)
        malloc_trim(0);
    return captures;
}

PmBatch *pm_batch_decoder_read(PmBatchDecoder *decoder, const GString *body, GError **error)
{
    g_autoptr(PmBatch) batch = g_new(PmBatch, 1);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&decoder->lock);
    batch->pool = g_atomic_rc_box_acquire(decoder->pool);
    batch->captures = decode(body, *batch->pool, &batch->id, error);
    if (batch->captures)
        compute_ids(batch->captures);
    if (pm_pool_bytes(*decoder->pool) > PM_MAX_SHARED_POOL) {
        release(decoder->pool);
        decoder->pool = share_new_pool();
    }
    return batch->captures ? g_steal_pointer(&batch) : NULL;
}

void pm_batch_destroy(PmBatch *batch)
{
    g_clear_pointer(&batch->captures, g_ptr_array_unref);
    release(batch->pool);
    g_free(batch);
}
