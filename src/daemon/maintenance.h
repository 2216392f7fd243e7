/* What pmprof-daemon does with a store when it is not asked to sample. */
#pragma once

#include "daemon/settings.h"

/*
 * Sends all that the store holds to each destination, and appends a line of counts for each to
 * `out`. It drops nothing. Fails if anything is left or set aside.
 */
gboolean pm_maintenance_drain(const PmDaemonSettings *settings, GString *out, GError **error);

/* Appends what is set aside, for people. */
gboolean pm_maintenance_list_set_aside(const PmDaemonSettings *settings, GString *out,
                                       GError **error);
