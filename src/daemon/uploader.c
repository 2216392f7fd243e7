#include "daemon/uploader.h"

#include "base/clock.h"
#include "base/log.h"
#include "proc/memory_reservation.h"

#define LAST_TIMEOUT (10 * PM_SECOND)
#define HURRIED_TIMEOUT (2 * PM_SECOND)

void pm_uploader_init(PmUploader *uploader, PmDestination destination)
{
    *uploader = (PmUploader){.destination = destination, .timeout = PM_UPLOAD_TIMEOUT};
}

static const char *url_of(const PmUploader *uploader)
{
    return pm_destination_url(uploader->settings, uploader->destination);
}

static void schedule_next(PmUploader *uploader, gint64 retry_after)
{
    g_autoptr(GRand) random = g_rand_new();
    uploader->due = pm_now() + pm_upload_delay(random, uploader->settings->upload_interval,
                                               uploader->stalls, retry_after);
}

void pm_uploader_configure(PmUploader *uploader, const PmDaemonSettings *settings)
{
    uploader->settings = settings;
    uploader->pending = TRUE;
    uploader->failures = uploader->stalls = 0;
    schedule_next(uploader, 0);
}

static void upload(void *data, PmJobReport *report)
{
    const PmUploader *uploader = data;
    if (uploader->timeout == HURRIED_TIMEOUT)
        pm_job_set_watchdog(HURRIED_TIMEOUT);
    g_autoptr(GError) error = NULL;
    PmDelivery delivery = {0};
    report->succeeded = pm_destination_send(uploader->settings, uploader->destination,
                                            uploader->timeout, &delivery, &error);
    report->has_advanced = delivery.added > 0;
    report->spares_others = delivery.spares_others;
    report->retry_after = error ? delivery.retry_after : 0;
    /* An outage is logged less and less often: at the first, second, fourth failure and so on. */
    if (error && (uploader->is_last || (uploader->failures & (uploader->failures + 1)) == 0))
        pm_log("upload failed, and will be tried again%s: %s",
               uploader->is_last ? " in the next run" : "", error->message);
}

static gboolean has_headroom(void)
{
    if (pm_reservable_bytes(PM_MEMORY_ESSENTIAL) >= PM_BASE_MEMORY)
        return TRUE;
    pm_log_once(PM_NO_HEADROOM " for an upload, so captures wait in the store");
    return FALSE;
}

gint64 pm_uploader_poll(PmUploader *uploader)
{
    if (!url_of(uploader) || !uploader->pending || uploader->job.pid != 0 ||
        uploader->last_has_started)
        return PM_NEVER;
    if (!uploader->is_last && pm_now() < uploader->due)
        return uploader->due;
    uploader->last_has_started = uploader->is_last;
    uploader->pending = !has_headroom() || !pm_job_start(&uploader->job, upload, uploader);
    schedule_next(uploader, 0);
    return uploader->pending ? uploader->due : PM_NEVER;
}

gboolean pm_uploader_reap(PmUploader *uploader)
{
    PmJobReport report = pm_job_finish(&uploader->job);
    gboolean succeeded = report.succeeded;
    uploader->pending |= !succeeded;
    /* It was cut short to make way for the last one, which is no failure. */
    if (!succeeded && uploader->is_last && !uploader->last_has_started)
        return TRUE;
    if (succeeded && uploader->failures > 0)
        pm_log("uploads work again to %s", url_of(uploader));
    uploader->failures = succeeded ? 0 : uploader->failures + 1;
    uploader->stalls = succeeded || report.spares_others ? 0
                       : report.has_advanced             ? 1
                                                         : uploader->stalls + 1;
    schedule_next(uploader, report.retry_after);
    return succeeded;
}

void pm_uploader_finish(PmUploader *uploader, gboolean hurry)
{
    gint64 timeout = hurry ? HURRIED_TIMEOUT : LAST_TIMEOUT;
    if (timeout >= uploader->timeout)
        return;
    /* An upload under way could wait for long. Sending its batch again does no harm. */
    pm_job_cancel(&uploader->job);
    uploader->is_last = TRUE;
    uploader->timeout = timeout;
}

gboolean pm_uploader_is_over(const PmUploader *uploader)
{
    return uploader->job.pid == 0 &&
           (!url_of(uploader) || !uploader->pending || uploader->last_has_started);
}
