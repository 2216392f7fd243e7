/* The daemon's uploading side. Uploads are jobs, so that a slow collector delays no capture. */
#pragma once

#include "daemon/job.h"
#include "daemon/settings.h"

typedef struct {
    const PmDaemonSettings *settings;
    GRand *random;
    PmJob job;
    gint64 due;
    guint failures;   /* in a row */
    gboolean pending; /* the store may hold something unsent */
    gboolean is_last; /* the daemon is ending */
    gboolean last_has_started;
    gint64 patience; /* how long the last upload may wait for an answer */
} PmShipping;

void pm_shipping_init(PmShipping *shipping);
void pm_shipping_deinit(PmShipping *shipping);

/* Takes settings into use. They must live until others are given. */
void pm_shipping_configure(PmShipping *shipping, const PmDaemonSettings *settings);

/* Starts an upload if one is due, and returns when to call again. */
gint64 pm_shipping_poll(PmShipping *shipping);

/* For when the job's process has been reaped. */
void pm_shipping_reap(PmShipping *shipping);

/* Asks for one last upload, now. In a hurry, it is given up after a few seconds. */
void pm_shipping_finish(PmShipping *shipping, gboolean hurry);

gboolean pm_shipping_is_over(const PmShipping *shipping);
