/* A user's command that pmprof starts and stands in for. */
#pragma once

#include <glib.h>
#include <signal.h>

/*
 * Starts `argv` with pmprof's own descriptors and the signal mask `mask`. Returns its PID, or -1:
 * PM_ERROR_NOT_FOUND means that there is no such program.
 */
pid_t pm_command_start(char **argv, const sigset_t *mask, GError **error);

/* The exit status that a shell reports for a command that failed to start with `error`. */
int pm_command_start_status(const GError *error);

/* Passes on a signal that pmprof received, unless the terminal has sent it to both. */
void pm_command_forward(pid_t command, const siginfo_t *signal);

/* The exit status that a shell reports for a wait status. */
int pm_command_exit_status(int wait_status);

/* Blocks SIGCHLD and the signals that people send, so that they can be waited for. */
void pm_command_block_signals(sigset_t *blocked, sigset_t *before);

/*
 * Passes the signal on, and reaps other children, whose time it adds to `*cpu_time` unless that is
 * NULL. Returns whether the command still runs.
 */
gboolean pm_command_handle_signal(pid_t command, const siginfo_t *signal, gint64 *cpu_time);

/*
 * For a command that has ended and is not yet reaped: adds its CPU time, with that of the children
 * that it waited for. Returns FALSE if a signal ended it.
 */
gboolean pm_command_add_own_time(pid_t command, gint64 *cpu_time);

/* Handles signals until the command ends, and returns its exit status. */
int pm_command_wait(pid_t command, const sigset_t *blocked);

/* Adds to a list in the environment that the command will get. */
void pm_command_extend_variable(const char *name, const char *separator, const char *addition,
                                gboolean goes_first);

/* As pm_command_start. A failure sets the status to exit with, and is PM_ERROR_FAILED. */
pid_t pm_command_start_for_status(char **argv, const sigset_t *mask, int *exit_status,
                                  GError **error);
