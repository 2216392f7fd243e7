#include "upload/drain.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "protocol/batch.h"
#include "store/sqlite/spool.h"

#include <math.h>
#include <string.h>

#define LONGEST_RETRY_AFTER (3600 * PM_SECOND)

typedef struct {
    PmStore *store;
    const char *url;
    PmClient *client;
    PmDelivery *delivery;
} Drain;

static gboolean post(const Drain *drain, const GPtrArray *captures, GError **error)
{
    g_autoptr(json_t) batch = pm_batch_encode(captures);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) answer = pm_client_post(drain->client, "/v1/batches", batch, &failure);
    drain->delivery->retry_after = drain->client->retry_after;
    /*
     * A collector that is too old counts as unavailable. No capture is to blame, even if a newer
     * one at the same address would accept the next request.
     */
    if (!answer && pm_error_is(failure, PM_ERROR_INVALID) &&
        strstr(failure->message, PM_BATCH_VERSION_REFUSAL))
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "%s\nFix: upgrade the collector. Captures wait until then.",
                       failure->message);
    if (!answer) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    /* Any web server can say 200. Only a collector repeats the ID. */
    if (!json_equal(json_object_get(answer, "id"), json_object_get(batch, "id")))
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "the server did not acknowledge the batch; is it a pmprof-collector?");
    drain->delivery->added += pm_json_integer(answer, "added");
    drain->delivery->repeated += pm_json_integer(answer, "repeated");
    return TRUE;
}

static gboolean set_aside(const Drain *drain, const GPtrArray *captures, const char *reason,
                          GError **error)
{
    /* If the server refuses even an empty batch, the capture is not to blame. */
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    if (!post(drain, nothing, error) ||
        !pm_spool_set_aside(drain->store, drain->url, captures, reason, error))
        return FALSE;
    pm_log_once("setting aside a capture that is refused (see --list-set-aside): %s", reason);
    return TRUE;
}

/* Sends `count` captures from `first` on. If they are refused, halving finds those to blame. */
static gboolean deliver(const Drain *drain, void **first, guint count, GError **error)
{
    g_autoptr(GPtrArray) captures = g_ptr_array_sized_new(count);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(captures, first[i]);
    g_autoptr(GError) refusal = NULL;
    if (post(drain, captures, &refusal))
        return TRUE;
    if (!pm_error_is(refusal, PM_ERROR_INVALID) && !pm_error_is(refusal, PM_ERROR_LIMIT)) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return FALSE;
    }
    if (count == 1)
        return set_aside(drain, captures, refusal->message, error);
    return deliver(drain, first, count / 2, error) &&
           deliver(drain, first + count / 2, count - count / 2, error);
}

gboolean pm_upload_drain(PmStore *store, const char *url, const PmAccess *access,
                         gint64 request_limit, PmDelivery *delivery, GError **error)
{
    g_autoptr(PmClient) client = pm_client_open(url, access, request_limit, error);
    if (!client)
        return FALSE;
    Drain drain = {store, url, client, delivery};
    for (;;) {
        gint64 mark;
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(GPtrArray) captures = pm_spool_next(store, url, pool, &mark, error);
        if (!captures || captures->len == 0)
            return captures != NULL;
        if (!deliver(&drain, captures->pdata, captures->len, error) ||
            !pm_spool_acknowledge(store, url, mark, error))
            return FALSE;
        if (delivery->shows_progress)
            pm_progress_show("%ld captures sent", delivery->added + delivery->repeated);
    }
}

gint64 pm_upload_delay(GRand *random, gint64 interval, guint failures, gint64 retry_after)
{
    enum { MAX_INTERVALS = 8, MAX_DOUBLINGS = 40 };
    double delay = (double)interval;
    if (failures > 0)
        delay = fmin(ldexp(fmin(delay, PM_SECOND), (int)MIN(failures, MAX_DOUBLINGS)),
                     fmin(MAX_INTERVALS * delay, 600.0 * PM_SECOND));
    /* The jitter keeps a fleet from coming back all at once. */
    return (gint64)fmax(delay * g_rand_double_range(random, 0.5, 1.5),
                        (double)MIN(retry_after, LONGEST_RETRY_AFTER) *
                            g_rand_double_range(random, 1, 1.5));
}
