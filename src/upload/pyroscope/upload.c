#include "upload/pyroscope/upload.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "store/sqlite/spool.h"
#include "upload/pyroscope/senders.h"

#include <string.h>

#define FIRST_WAIT (100 * PM_MILLISECOND)
#define MOST_WAITING (4 * PM_SECOND)
#define LONGEST_PASS (5 * PM_SECOND)
enum { LEAST_MAX_SIZE = 64 << 10, ENOUGH_PARCELS = 8 * PM_PYROSCOPE_MAX_SENDERS };

void pm_pyroscope_settings_deinit(PmPyroscopeSettings *settings)
{
    g_free(settings->url);
    g_free(settings->tenant);
    g_free(settings->user);
    g_free(settings->password_file);
    g_free(settings->ca_file);
}

gboolean pm_pyroscope_settings_check(const PmPyroscopeSettings *settings, GError **error)
{
    if (!settings->url)
        return TRUE;
    if (settings->max_size > 0 && settings->max_size < LEAST_MAX_SIZE)
        return pm_fail(error, PM_ERROR_USAGE, "--pyroscope-max-size must be at least 64K");
    g_autoptr(PmHttp) http = pm_pyroscope_http_create(settings, 0, error);
    return http != NULL;
}

char *pm_pyroscope_destination(const PmPyroscopeSettings *settings)
{
    if (!settings->url)
        return NULL;
    int length = (int)strlen(settings->url);
    while (length > 0 && settings->url[length - 1] == '/')
        length--;
    return g_strdup_printf("pyroscope:%.*s%s%s", length, settings->url, settings->tenant ? "#" : "",
                           settings->tenant ?: "");
}

/* Turns batches into parcels, until there are enough to keep all senders busy. */
static gboolean pack_batches(const PmPyroscopeSenders *senders, gboolean *has_caught_up,
                             GError **error)
{
    PmStore *store = senders->store;
    const char *destination = senders->destination;
    for (gint64 count, mark;
         pm_parcels_count(store, destination, senders->throttled, &count, error);) {
        if (count >= ENOUGH_PARCELS)
            return TRUE;
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(GPtrArray) batch = pm_spool_next(store, destination, pool, &mark, error);
        *has_caught_up = batch && batch->len == 0;
        if (!batch || *has_caught_up)
            return batch != NULL;
        g_autoptr(GPtrArray) parcels = pm_pyroscope_pack(batch, senders->settings->api);
        if (!pm_parcels_add(store, destination, mark, parcels, error))
            break;
    }
    return FALSE;
}

/*
 * Sends all but what is of throttled services. Those must get their turn again even if captures
 * never cease, so while there are any, it takes only so many batches.
 */
static gboolean send_pass(PmPyroscopeSenders *senders, gboolean *has_caught_up, GError **error)
{
    for (gint64 deadline = pm_now() + LONGEST_PASS;;) {
        gboolean is_ending =
            json_object_size(senders->throttled) > 0 && (*has_caught_up || pm_now() > deadline);
        if (!is_ending && !pack_batches(senders, has_caught_up, error))
            return FALSE;
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(GPtrArray) parcels =
            pm_parcels_next(senders->store, senders->destination, senders->throttled, pool, error);
        if (!parcels || parcels->len == 0)
            return parcels != NULL;
        if (!pm_pyroscope_senders_run(senders, parcels, pool, error))
            return FALSE;
    }
}

static gboolean share_a_key(json_t *some, const json_t *others)
{
    for (void *at = json_object_iter(some); at; at = json_object_iter_next(some, at))
        if (json_object_get(others, json_object_iter_key(at)))
            return TRUE;
    return FALSE;
}

static gboolean fail_as_throttled(json_t *throttled, GError **error)
{
    void *first = json_object_iter(throttled);
    gint64 others = (gint64)json_object_size(throttled) - 1;
    g_autofree char *more = others ? g_strdup_printf(" and %ld more", others) : g_strdup("");
    return pm_fail(error, PM_ERROR_UNAVAILABLE, "captures of the service %s%s must wait: %s",
                   json_object_iter_key(first), more,
                   json_string_value(json_object_iter_value(first)));
}

/*
 * A backlog outruns the server's rate limit, which a short wait restores. So the throttled services
 * are tried again when the others are through, for as long as that gets them anywhere.
 */
static gboolean send_patiently(PmPyroscopeSenders *senders, gint64 patience, PmDelivery *delivery,
                               GError **error)
{
    g_autoptr(json_t) retried = json_object();
    gboolean has_accepted = FALSE;
    for (gint64 wait = FIRST_WAIT, left = patience;;) {
        gboolean has_caught_up = FALSE, is_sent = send_pass(senders, &has_caught_up, error);
        if (!is_sent || json_object_size(senders->throttled) == 0) {
            delivery->retry_after = is_sent ? 0 : senders->retry_after;
            return is_sent;
        }
        has_accepted |= json_object_size(senders->accepted) > 0;
        if (share_a_key(retried, senders->accepted)) {
            wait = FIRST_WAIT;
            left = patience;
        }
        wait = MAX(wait, senders->retry_after);
        if (has_caught_up) {
            if (wait > left)
                break;
            pm_sleep(wait);
            left -= wait;
            wait *= 2;
        }
        json_object_clear(retried);
        json_object_update(retried, senders->throttled);
        json_object_clear(senders->throttled);
        json_object_clear(senders->accepted);
        senders->retry_after = 0;
    }
    /* A server that takes other services' profiles does not want a pause from the whole host. */
    delivery->retry_after = has_accepted ? 0 : senders->retry_after;
    delivery->spares_others = TRUE;
    return fail_as_throttled(senders->throttled, error);
}

gboolean pm_pyroscope_drain(PmStore *store, const PmPyroscopeSettings *settings,
                            gint64 request_limit, PmDelivery *delivery, GError **error)
{
    g_autoptr(PmHttp) http = pm_pyroscope_http_create(settings, request_limit, error);
    if (!http)
        return FALSE;
    g_autofree char *destination = pm_pyroscope_destination(settings);
    g_auto(PmPyroscopeSenders) senders = {store, destination, settings, http};
    pm_pyroscope_senders_init(&senders);
    gboolean is_done = send_patiently(&senders, MIN(request_limit, MOST_WAITING), delivery, error);
    const PmPyroscopeLosses *lost = &senders.losses;
    if (lost->too_old_captures > 0)
        pm_log("too old for Pyroscope: %ld capture%s with %ld sample%s; to send such, raise "
               "--pyroscope-max-age and the server's reject_older_than",
               lost->too_old_captures, pm_plural(lost->too_old_captures), lost->too_old_samples,
               pm_plural(lost->too_old_samples));
    return is_done;
}
