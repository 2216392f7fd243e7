/* Where captures are sent. Each destination has its own place in the store's spool. */
#pragma once

#include "base/clock.h"
#include "daemon/settings.h"
#include "upload/drain.h"

typedef enum { PM_TO_COLLECTOR, PM_TO_PYROSCOPE, PM_DESTINATION_COUNT } PmDestination;

/* How long a request may take. */
#define PM_UPLOAD_TIMEOUT (60 * PM_SECOND)

/* "collector" or "pyroscope". */
const char *pm_destination_kind(PmDestination destination);

/* NULL if the settings do not have it. */
const char *pm_destination_url(const PmDaemonSettings *settings, PmDestination destination);

/* Its name in the spool. The settings must have it. */
char *pm_destination_name(const PmDaemonSettings *settings, PmDestination destination);

/* The names of all that the settings have, and then NULL. */
char **pm_destination_names(const PmDaemonSettings *settings);

/*
 * Opens the store, which this process must not have open, and sends all that waits. It takes turns
 * with any other process that sends the same store to the same destination.
 */
gboolean pm_destination_send(const PmDaemonSettings *settings, PmDestination destination,
                             gint64 request_limit, PmDelivery *delivery, GError **error);
