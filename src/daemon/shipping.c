#include "daemon/shipping.h"

#include "base/clock.h"
#include "base/log.h"
#include "upload/drain.h"

#define USUAL_PATIENCE (60 * PM_SECOND)
#define LAST_PATIENCE (10 * PM_SECOND)
#define HURRIED_PATIENCE (2 * PM_SECOND)

void pm_shipping_init(PmShipping *shipping)
{
    *shipping = (PmShipping){.random = g_rand_new(), .patience = USUAL_PATIENCE};
}

void pm_shipping_deinit(PmShipping *shipping)
{
    g_rand_free(shipping->random);
}

static void schedule_next(PmShipping *shipping)
{
    shipping->due =
        pm_now() +
        pm_upload_delay(shipping->random, shipping->settings->upload_interval, shipping->failures);
}

void pm_shipping_configure(PmShipping *shipping, const PmDaemonSettings *settings)
{
    shipping->settings = settings;
    shipping->pending = TRUE;
    shipping->failures = 0;
    schedule_next(shipping);
}

static void upload(void *data, PmReport *report)
{
    const PmShipping *shipping = data;
    if (shipping->patience == HURRIED_PATIENCE)
        pm_job_set_watchdog(HURRIED_PATIENCE);
    g_autoptr(GError) error = NULL;
    g_autoptr(PmStore) store = pm_store_open(shipping->settings->db, PM_STORE_WRITE, &error);
    report->succeeded =
        store && pm_upload_drain(store, shipping->settings->upload, &shipping->settings->access,
                                 shipping->patience, &error);
    /* An outage is logged less and less often: at the first, second, fourth failure and so on. */
    if (error && (shipping->is_last || (shipping->failures & (shipping->failures + 1)) == 0))
        pm_log("upload failed, and will be tried again%s: %s",
               shipping->is_last ? " in the next run" : "", error->message);
}

gint64 pm_shipping_poll(PmShipping *shipping)
{
    if (!shipping->settings->upload || !shipping->pending || shipping->job.pid != 0 ||
        shipping->last_has_started)
        return PM_NEVER;
    if (!shipping->is_last && pm_now() < shipping->due)
        return shipping->due;
    shipping->last_has_started = shipping->is_last;
    shipping->pending = !pm_job_start(&shipping->job, upload, shipping);
    schedule_next(shipping);
    return shipping->pending ? shipping->due : PM_NEVER;
}

void pm_shipping_reap(PmShipping *shipping)
{
    gboolean succeeded = pm_job_finish(&shipping->job).succeeded;
    if (succeeded && shipping->failures > 0)
        pm_log("uploads work again");
    shipping->failures = succeeded ? 0 : shipping->failures + 1;
    shipping->pending |= !succeeded;
    schedule_next(shipping);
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
           (!shipping->settings->upload || !shipping->pending || shipping->last_has_started);
}
