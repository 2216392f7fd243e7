#include "daemon/uploader.h"

#include "base/clock.h"
#include "base/log.h"
#include "proc/memory_reservation.h"

#define LAST_PATIENCE (10 * PM_SECOND)
#define HURRIED_PATIENCE (2 * PM_SECOND)

void pm_shipping_init(PmShipping *shipping, PmDestination destination)
{
    *shipping = (PmShipping){
        .destination = destination, .random = g_rand_new(), .patience = PM_USUAL_PATIENCE};
}

void pm_shipping_deinit(PmShipping *shipping)
{
    g_rand_free(shipping->random);
}

static const char *url_of(const PmShipping *shipping)
{
    return pm_destination_url(shipping->settings, shipping->destination);
}

static void schedule_next(PmShipping *shipping, gint64 retry_after)
{
    shipping->due =
        pm_now() + pm_upload_delay(shipping->random, shipping->settings->upload_interval,
                                   shipping->stalls, retry_after);
}

void pm_shipping_configure(PmShipping *shipping, const PmDaemonSettings *settings)
{
    shipping->settings = settings;
    shipping->pending = TRUE;
    shipping->failures = shipping->stalls = 0;
    schedule_next(shipping, 0);
}

static void upload(void *data, PmReport *report)
{
    const PmShipping *shipping = data;
    if (shipping->patience == HURRIED_PATIENCE)
        pm_job_set_watchdog(HURRIED_PATIENCE);
    g_autoptr(GError) error = NULL;
    PmDelivery delivery = {0};
    report->succeeded = pm_destination_send(shipping->settings, shipping->destination,
                                            shipping->patience, &delivery, &error);
    report->has_advanced = delivery.added > 0;
    report->retry_after = error ? delivery.retry_after : 0;
    /* An outage is logged less and less often: at the first, second, fourth failure and so on. */
    if (error && (shipping->is_last || (shipping->failures & (shipping->failures + 1)) == 0))
        pm_log("upload failed, and will be tried again%s: %s",
               shipping->is_last ? " in the next run" : "", error->message);
}

static gboolean has_headroom(void)
{
    if (pm_reservable_bytes(PM_MEMORY_ESSENTIAL) >= PM_BASE_MEMORY)
        return TRUE;
    pm_log_once(PM_NO_HEADROOM " for an upload, so captures wait in the store");
    return FALSE;
}

gint64 pm_shipping_poll(PmShipping *shipping)
{
    if (!url_of(shipping) || !shipping->pending || shipping->job.pid != 0 ||
        shipping->last_has_started)
        return PM_NEVER;
    if (!shipping->is_last && pm_now() < shipping->due)
        return shipping->due;
    shipping->last_has_started = shipping->is_last;
    shipping->pending = !has_headroom() || !pm_job_start(&shipping->job, upload, shipping);
    schedule_next(shipping, 0);
    return shipping->pending ? shipping->due : PM_NEVER;
}

gboolean pm_shipping_reap(PmShipping *shipping)
{
    PmReport report = pm_job_finish(&shipping->job);
    gboolean succeeded = report.succeeded;
    shipping->pending |= !succeeded;
    /* It was cut short to make way for the last one, which is no failure. */
    if (!succeeded && shipping->is_last && !shipping->last_has_started)
        return TRUE;
    if (succeeded && shipping->failures > 0)
        pm_log("uploads work again to %s", url_of(shipping));
    shipping->failures = succeeded ? 0 : shipping->failures + 1;
    shipping->stalls = succeeded ? 0 : report.has_advanced ? 1 : shipping->stalls + 1;
    schedule_next(shipping, report.retry_after);
    return succeeded;
}

void pm_shipping_finish(PmShipping *shipping, gboolean hurry)
{
    gint64 patience = hurry ? HURRIED_PATIENCE : LAST_PATIENCE;
    if (patience >= shipping->patience)
        return;
    /* An upload under way could wait for long. Sending its batch again does no harm. */
    pm_job_cancel(&shipping->job);
    shipping->is_last = TRUE;
    shipping->patience = patience;
}

gboolean pm_shipping_is_over(const PmShipping *shipping)
{
    return shipping->job.pid == 0 &&
           (!url_of(shipping) || !shipping->pending || shipping->last_has_started);
}
