#include "collector/group_commit.h"

#include "base/clock.h"
#include "base/clock_jump.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "collector/quota.h"
#include "protocol/batch_decoder.h"

/* Pruning runs this many times within the retention, as far as the two gaps allow. */
enum { PRUNES_IN_RETENTION = 16 };
#define LEAST_PRUNE_GAP (100 * PM_MILLISECOND)
#define MOST_PRUNE_GAP (60 * PM_SECOND)

struct PmIntakeQueue {
    PmBackend *backend;
    gint64 retention;
    PmClockJumpDetector clock; /* the writer's own */
    GThread *writer;
    PmBatchDecoder *decoder;
    PmQuota queued_bytes;
    gint has_failed_to_prune; /* atomic */
    GMutex lock;              /* for the rest */
    GCond has_work, has_stored;
    GPtrArray *waiting; /* Upload */
    gboolean is_stopping;
};

typedef struct {
    PmIntake intake; /* first, since the backend takes lists of these */
    gboolean is_done;
} Upload;

/* Like the next function, it is called with the lock, and lets go of it while it works. */
static void store_waiting(PmIntakeQueue *queue)
{
    g_autoptr(GPtrArray) group = queue->waiting;
    queue->waiting = g_ptr_array_new();
    g_mutex_unlock(&queue->lock);
    queue->backend->add(queue->backend, group);
    g_mutex_lock(&queue->lock);
    for (guint i = 0; i < group->len; i++)
        ((Upload *)group->pdata[i])->is_done = TRUE;
    g_cond_broadcast(&queue->has_stored);
}

/* Returns when to prune next. */
static gint64 prune(PmIntakeQueue *queue)
{
    PmBackend *backend = queue->backend;
    g_autoptr(GError) error = NULL;
    g_mutex_unlock(&queue->lock);
    gint64 now_us = g_get_real_time();
    gboolean trusts_ages = pm_clock_jump_check(&queue->clock, queue->retention);
    if (trusts_ages && !backend->prune(backend, queue->retention, now_us, &error))
        pm_log_once("cannot drop old captures: %s", error->message);
    g_atomic_int_set(&queue->has_failed_to_prune, error != NULL);
    g_mutex_lock(&queue->lock);
    if (trusts_ages && !error && backend->has_more_to_prune)
        return pm_now();
    return pm_now() +
           CLAMP(queue->retention / PRUNES_IN_RETENTION, LEAST_PRUNE_GAP, MOST_PRUNE_GAP);
}

static void *run_writer(void *data)
{
    PmIntakeQueue *queue = data;
    gint64 next_add = 0, next_prune = queue->retention > 0 ? 0 : PM_NEVER;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    while (!queue->is_stopping) {
        if (queue->waiting->len > 0 && pm_now() >= next_add) {
            next_add = pm_now() + queue->backend->least_gap;
            store_waiting(queue);
        }
        if (pm_now() >= next_prune)
            next_prune = prune(queue);
        gint64 due = MIN(queue->waiting->len > 0 ? next_add : PM_NEVER, next_prune);
        gint64 left = MIN(due - pm_now(), MOST_PRUNE_GAP);
        if (left > 0 && !queue->is_stopping)
            g_cond_wait_until(&queue->has_work, &queue->lock,
                              g_get_monotonic_time() + pm_microseconds(left));
    }
    return NULL;
}

PmIntakeQueue *pm_intake_start(PmBackend *backend, gint64 retention)
{
    PmIntakeQueue *queue = g_new(PmIntakeQueue, 1);
    *queue = (PmIntakeQueue){backend, retention, .decoder = pm_batch_decoder_create(),
                             .waiting = g_ptr_array_new()};
    pm_quota_init(&queue->queued_bytes, PM_MAX_QUEUED_BYTES);
    g_mutex_init(&queue->lock);
    g_cond_init(&queue->has_work);
    g_cond_init(&queue->has_stored);
    queue->writer = g_thread_new("writer", run_writer, queue);
    return queue;
}

void pm_intake_stop(PmIntakeQueue *queue)
{
    g_mutex_lock(&queue->lock);
    queue->is_stopping = TRUE;
    g_cond_signal(&queue->has_work);
    g_mutex_unlock(&queue->lock);
    g_thread_join(queue->writer);
    g_cond_clear(&queue->has_stored);
    g_cond_clear(&queue->has_work);
    g_mutex_clear(&queue->lock);
    pm_quota_deinit(&queue->queued_bytes);
    g_ptr_array_unref(queue->waiting);
    pm_batch_decoder_destroy(queue->decoder);
    g_free(queue);
}

static gboolean have_stored(PmIntakeQueue *queue, const PmBatch *batch, PmBatchReceipt *receipt,
                            GError **error)
{
    Upload upload = {{batch->captures}};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    g_ptr_array_add(queue->waiting, &upload);
    g_cond_signal(&queue->has_work);
    while (!upload.is_done)
        g_cond_wait(&queue->has_stored, &queue->lock);
    receipt->id = batch->id;
    receipt->added = upload.intake.added;
    receipt->repeated = batch->captures->len - upload.intake.added;
    if (upload.intake.failure)
        g_propagate_error(error, upload.intake.failure);
    return !upload.intake.failure;
}

static gboolean refuse_for_now(GError **error)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   "the batches that wait to be stored have reached the limit of %s; "
                   "try again later",
                   pm_size_text(PM_MAX_QUEUED_BYTES).text);
}

gboolean pm_intake_expect(PmIntakeQueue *queue, gsize size, GError **error)
{
    gsize used = pm_quota_used(&queue->queued_bytes);
    return used == 0 || used + size <= PM_MAX_QUEUED_BYTES || refuse_for_now(error);
}

gboolean pm_intake_submit(PmIntakeQueue *queue, const GString *body, PmBatchReceipt *receipt,
                          GError **error)
{
    if (!pm_quota_take(&queue->queued_bytes, body->len, 0))
        return refuse_for_now(error);
    g_autoptr(PmBatch) batch = pm_batch_decoder_read(queue->decoder, body, error);
    gboolean is_stored = batch && have_stored(queue, batch, receipt, error);
    pm_quota_give_back(&queue->queued_bytes, body->len);
    return is_stored;
}

gsize pm_intake_queued_bytes(PmIntakeQueue *queue)
{
    return pm_quota_used(&queue->queued_bytes);
}

gboolean pm_intake_has_failed_to_prune(PmIntakeQueue *queue)
{
    return g_atomic_int_get(&queue->has_failed_to_prune);
}
