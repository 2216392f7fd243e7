#include "daemon/maintenance.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/destination.h"
#include "store/sqlite/spool.h"

enum { MOST_FAILURES = 4 }; /* in a row, with nothing sent between them */

/* The store is closed again, as pm_destination_send needs. */
static gboolean read_backlog(const char *db, const char *name, PmBacklog *backlog, GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(db, PM_STORE_READ, error);
    return store && pm_spool_backlog(store, name, backlog, error);
}

static gboolean requeue(const PmDaemonSettings *settings, const char *name, GError **error)
{
    /* To open it for writing would make a store of a mistyped name. */
    g_autoptr(PmStore) existing = pm_store_open(settings->db, PM_STORE_READ, error);
    g_autoptr(PmStore) store = existing ? pm_store_open(settings->db, PM_STORE_WRITE, error) : NULL;
    if (store && settings->resends)
        return pm_spool_rewind(store, name, error);
    return store && (!settings->retries_set_aside || pm_spool_retry(store, name, error));
}

/* Takes `backlog` as it is before, and leaves it as it is after. Fails only if it cannot tell. */
static gboolean send_with_retries(const PmDaemonSettings *settings, PmDestination destination,
                                  PmDelivery *delivery, PmBacklog *backlog, GError **error)
{
    g_autofree char *name = pm_destination_name(settings, destination);
    g_autoptr(GRand) random = g_rand_new();
    for (guint failures = 0;;) {
        g_autoptr(GError) problem = NULL;
        gint64 waited = backlog->waiting;
        pm_destination_send(settings, destination, PM_UPLOAD_TIMEOUT, delivery, &problem);
        pm_progress_clear();
        if (!read_backlog(settings->db, name, backlog, error))
            return FALSE;
        if (!problem && backlog->waiting == 0)
            return TRUE;
        failures = backlog->waiting < waited ? 1 : failures + 1;
        if (failures == MOST_FAILURES || (problem && !pm_error_is(problem, PM_ERROR_UNAVAILABLE))) {
            if (problem)
                pm_log("%s", problem->message);
            return TRUE;
        }
        /* With no problem, a daemon has stored more since the last batch. */
        if (!problem)
            continue;
        gint64 delay =
            pm_upload_delay(random, settings->upload_interval, failures, delivery->retry_after);
        pm_log("trying again in %s: %s", pm_duration_text(delay).text, problem->message);
        pm_sleep(delay);
    }
}

static gboolean drain_to(const PmDaemonSettings *settings, PmDestination destination, GString *out,
                         PmBacklog *left, GError **error)
{
    g_autofree char *name = pm_destination_name(settings, destination);
    PmBacklog backlog;
    if (!requeue(settings, name, error) || !read_backlog(settings->db, name, &backlog, error))
        return FALSE;
    gint64 sent_before = backlog.stored - backlog.waiting - backlog.set_aside;
    PmDelivery delivery = {.shows_progress = TRUE};
    if (!send_with_retries(settings, destination, &delivery, &backlog, error))
        return FALSE;
    pm_text_append_inert(out, pm_destination_url(settings, destination));
    g_string_append_printf(out, ": of %ld capture%s, %ld had been sent before. ", backlog.stored,
                           pm_plural(backlog.stored), sent_before);
    if (destination == PM_TO_COLLECTOR)
        g_string_append_printf(out, "%ld added, %ld already there, ", delivery.added,
                               delivery.repeated);
    else
        g_string_append_printf(out, "%ld sent or too old, ",
                               backlog.stored - backlog.waiting - backlog.set_aside - sent_before);
    g_string_append_printf(out, "%ld set aside, %ld left.\n", backlog.set_aside, backlog.waiting);
    left->waiting += backlog.waiting;
    left->set_aside += backlog.set_aside;
    return TRUE;
}

gboolean pm_maintenance_drain(const PmDaemonSettings *settings, GString *out, GError **error)
{
    PmBacklog left = {0};
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++)
        if (pm_destination_url(settings, each) && !drain_to(settings, each, out, &left, error))
            return FALSE;
    if (left.waiting > 0)
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "not all was sent.\nFix: run this again%s; it goes on where it stopped.",
                       settings->resends ? " without --resend" : "");
    return left.set_aside == 0 ||
           pm_fail(error, PM_ERROR_FAILED,
                   "some captures are set aside.\nFix: see why with --list-set-aside, and when the "
                   "cause is gone, add --retry-set-aside.");
}

gboolean pm_maintenance_list_set_aside(const PmDaemonSettings *settings, GString *out,
                                       GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmStore) store = pm_store_open(settings->db, PM_STORE_READ, error);
    g_autoptr(GArray) groups = store ? pm_spool_list_set_aside(store, pool, error) : NULL;
    if (!groups)
        return FALSE;
    if (groups->len == 0)
        g_string_append(out, "Nothing is set aside.\n");
    for (guint i = 0; i < groups->len; i++) {
        const PmSetAside *group = &g_array_index(groups, PmSetAside, i);
        g_autofree char *title = g_strdup_printf(
            "%ld capture%s of %s for %s, from %s to %s", group->captures,
            pm_plural(group->captures), group->program, group->destination,
            pm_time_text(group->first_us, FALSE).text, pm_time_text(group->last_us, FALSE).text);
        pm_text_append_line(out, title);
        pm_text_append_line(g_string_append(out, "  "), group->reason);
    }
    return TRUE;
}
