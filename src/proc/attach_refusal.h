/* Why the kernel refuses access to a process. It only ever says EPERM. */
#pragma once

#include <glib.h>

/* Each sets `error` to the cause and its fix, and returns FALSE. `dir` is /proc/PID. */
gboolean pm_refusal_explain(int pid, int dir, const GString *status, GError **error);
gboolean pm_refusal_explain_missing(int pid, GError **error);

/* What decides whether one task may trace another. */
typedef struct {
    gboolean seccomp_blocks; /* a filter on pmprof denies the system calls */
    gboolean can_trace;      /* pmprof has CAP_SYS_PTRACE */
    gboolean can_read;       /* pmprof may open other users' files in /proc */
    gboolean same_user;
    gboolean dumpable;
    gboolean target_has_more_capabilities;
    int target_uid;
    int yama_scope; /* 0 without Yama */
} PmAccessFacts;

/* Returns the cause, and on a second line the fix. */
char *pm_refusal_describe(const PmAccessFacts *facts);
