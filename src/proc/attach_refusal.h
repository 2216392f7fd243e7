/* Why the kernel refuses access to a process. It only ever says EPERM. */
#pragma once

#include <glib.h>

/* Each sets `error` to the cause and its fix, and returns FALSE. `dir` is /proc/PID. */
gboolean pm_refusal_explain(int pid, int dir, const GString *status, GError **error);
gboolean pm_refusal_explain_missing(int pid, GError **error);
