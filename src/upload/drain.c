#include "upload/drain.h"

#include "base/clock.h"
#include "base/error.h"
#include "codec/batch.h"
#include "store/spool.h"
#include "upload/client.h"

#include <math.h>

static gboolean send_batch(PmClient *client, const GPtrArray *captures, GError **error)
{
    g_autoptr(json_t) batch = pm_batch_encode(captures);
    g_autoptr(json_t) answer = pm_client_post(client, "/v1/batches", batch, error);
    /* Any web server can say 200. Only a collector repeats the ID. */
    return answer &&
           (json_equal(json_object_get(answer, "id"), json_object_get(batch, "id")) ||
            pm_fail(error, PM_ERROR_UNAVAILABLE,
                    "the server did not acknowledge the batch; is it a pmprof-collector?"));
}

gboolean pm_upload_drain(PmStore *store, const char *url, const PmAccess *access,
                         gint64 request_limit, GError **error)
{
    g_autoptr(PmClient) client = pm_client_open(url, access, request_limit, error);
    if (!client)
        return FALSE;
    for (;;) {
        gint64 mark;
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(GPtrArray) captures = pm_spool_next(store, url, pool, &mark, error);
        if (!captures || captures->len == 0)
            return captures != NULL;
        if (!send_batch(client, captures, error) || !pm_spool_acknowledge(store, url, mark, error))
            return FALSE;
    }
}

gint64 pm_upload_delay(GRand *random, gint64 interval, guint failures)
{
    enum { MAX_INTERVALS = 8, MAX_DOUBLINGS = 40 };
    double delay = (double)interval;
    if (failures > 0)
        delay = fmin(ldexp(fmin(delay, PM_SECOND), (int)MIN(failures, MAX_DOUBLINGS)),
                     fmin(MAX_INTERVALS * delay, 600.0 * PM_SECOND));
    /* The jitter keeps a fleet from coming back all at once. */
    return (gint64)(delay * g_rand_double_range(random, 0.5, 1.5));
}
