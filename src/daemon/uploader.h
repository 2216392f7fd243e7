/*
 * The daemon's uploads to one destination. They are jobs, so that a slow server delays no capture
 * and no other destination.
 */
#pragma once

#include "daemon/destination.h"
#include "daemon/job.h"

typedef struct {
    const PmDaemonSettings *settings;
    PmDestination destination;
    PmJob job;
    gint64 due;
    guint failures;   /* in a row */
    guint stalls;     /* those of them since anything got through */
    gboolean pending; /* the store may hold something unsent */
    gboolean is_last; /* the daemon is ending */
    gboolean last_has_started;
    gint64 timeout; /* how long the last upload may wait for an answer */
} PmUploader;

void pm_uploader_init(PmUploader *uploader, PmDestination destination);

/* Takes settings into use. They must live until others are given. */
void pm_uploader_configure(PmUploader *uploader, const PmDaemonSettings *settings);

/* Starts an upload if one is due, and returns when to call again. */
gint64 pm_uploader_poll(PmUploader *uploader);

/* For when the job's process has been reaped. Returns FALSE if the upload failed. */
gboolean pm_uploader_reap(PmUploader *uploader);

/* Asks for one last upload, now. In a hurry, it is given up after a few seconds. */
void pm_uploader_finish(PmUploader *uploader, gboolean hurry);

gboolean pm_uploader_is_over(const PmUploader *uploader);
