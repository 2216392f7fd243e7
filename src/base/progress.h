/* A line of progress on stderr, if that is a terminal. */
#pragma once

#include <glib.h>

/* Replaces the line, at most a few times a second. The text must be pmprof's own. */
void pm_progress_show(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Shows "STEP: N%". */
void pm_progress_step(const char *step, guint64 done, guint64 all);

void pm_progress_clear(void);
