/*
 * The init process of `pmprof-daemon -- COMMAND`. It starts the command, forwards signals and reaps
 * orphans. It opens no file and no socket: all that can fail, hang or crash is done by a worker.
 */
#pragma once

#include <glib.h>
#include <signal.h>

/*
 * Asks the worker to end. SIGINT and SIGTERM cannot mean that, since a terminal or a service
 * manager sends them to every process, and the command may outlive them.
 */
#define PM_SIGNAL_END_WORKER SIGRTMIN

/* Runs in a fork, with that signal and those of pm_command_block_signals blocked. */
typedef void (*PmSupervisedWork)(pid_t command, void *data);

/*
 * Starts `command`, then `work`, and returns at most a few seconds after the command has ended.
 * SIGHUP goes to the worker, which is started again if it is killed. Fails only if the command
 * cannot be started. Either way, it sets the status that a shell would report.
 */
gboolean pm_supervisor_run(char **command, PmSupervisedWork work, void *data, int *exit_status,
                           GError **error);
