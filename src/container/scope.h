/* Which processes to sample. They are looked up afresh each time, so restarts are followed. */
#pragma once

#include "base/json.h"

/* What is given adds up. With nothing given, it is every other process in sight. */
typedef struct {
    GArray *pids; /* int; may be NULL */
    char **names; /* may be NULL */
    int family;   /* this process and its descendants; or 0 */
} PmScope;

void pm_scope_deinit(PmScope *scope);
gboolean pm_scope_is_everything(const PmScope *scope);

/* Whether `pid` is one of the PIDs that were given. */
gboolean pm_scope_gives(const PmScope *scope, int pid);

/* Returns PIDs (int). Those that were given are returned whether or not they exist. */
GArray *pm_scope_find(const PmScope *scope);

/* Whether pmprof runs in a PID namespace other than the host's. */
gboolean pm_in_container(void);
