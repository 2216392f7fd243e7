/* The daemon's loop: it sleeps until a signal comes or a job is due, and does little itself. */
#pragma once

#include "daemon/settings.h"

/* Reads the options and the configuration file: at the start, and again on SIGHUP. */
typedef PmDaemonSettings *(*PmSettingsLoader)(void *data, GError **error);

/*
 * `command` may be NULL. Otherwise the daemon starts it, stands in for it as a container's first
 * process, and lives as long as it does. Sets the status with which to exit.
 */
gboolean pm_daemon_run(PmSettingsLoader load, void *data, char **command, int *exit_status,
                       GError **error);
