/* Messages for the person who runs pmprof. They go to stderr, and are inert in a terminal. */
#pragma once

#include <glib.h>

void pm_log(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Logs a message unless the same one was logged within the last hour. */
void pm_log_once(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Makes this process and those that it forks share what pm_log_once remembers. */
void pm_log_share_history(void);

/* Ignores SIGPIPE and SIGXFSZ, so that a log with no reader, or at its size limit, ends nothing. */
void pm_log_survive_write_errors(void);
