/* Serves the metrics over HTTP. It is a job, so that no scraper can delay a capture. */
#pragma once

#include "daemon/job.h"
#include "daemon/metrics.h"
#include "net/listen.h"

typedef struct {
    const PmDaemonSettings *settings;
    PmTotals *totals; /* shared with the job */
    char *address;    /* that `listener` is bound to; NULL for none */
    PmListener listener;
    PmJob job;
    gint64 next_start;
} PmExporter;

gboolean pm_exporter_init(PmExporter *exporter, GError **error);

/* Ends the job, and waits for that. */
void pm_exporter_deinit(PmExporter *exporter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmExporter, pm_exporter_deinit)

/* Takes settings into use, or fails and changes nothing. They must live until others are given. */
gboolean pm_exporter_configure(PmExporter *exporter, const PmDaemonSettings *settings,
                               GError **error);

/* Likewise, but an address that cannot be bound is logged, and tried again by pm_exporter_poll. */
void pm_exporter_configure_with_retries(PmExporter *exporter, const PmDaemonSettings *settings);

/* Starts the job if it should run and does not, and returns when to call again. */
gint64 pm_exporter_poll(PmExporter *exporter);
