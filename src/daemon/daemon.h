/* The daemon's loop: it sleeps until a signal comes or a job is due, and does little itself. */
#pragma once

#include "daemon/settings.h"

/* Reads the options and the configuration file: at the start, and again on SIGHUP. */
typedef PmDaemonSettings *(*PmSettingsLoader)(void *data, GError **error);

/* Samples until it is told to end or has no more to do. Fails if it cannot start. */
gboolean pm_daemon_run(PmSettingsLoader load, void *data, GError **error);

/*
 * Starts `command` under a supervisor, and samples for as long as it lives. Whatever keeps the
 * daemon from sampling is logged and tried again, so this fails only if the command cannot be
 * started. Sets the status with which to exit.
 */
gboolean pm_daemon_run_command(PmSettingsLoader load, void *data, char **command, int *exit_status,
                               GError **error);
