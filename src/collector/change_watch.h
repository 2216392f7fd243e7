/* A thread that looks for lasting changes in each service, within a share of the time. */
#pragma once

#include "naming/namer.h"
#include "store/backend.h"

typedef struct PmChangeWatch PmChangeWatch;

/* `share` is a fraction; with 0 it looks for none. The others must outlive it. */
PmChangeWatch *pm_change_watch_start(PmBackend *backend, PmNamer *namer, double share);
void pm_change_watch_stop(PmChangeWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmChangeWatch, pm_change_watch_stop)

/* Any thread may call these. The first gives the answer of /v1/changes. */
json_t *pm_change_watch_list(PmChangeWatch *watch);
void pm_change_watch_expose(PmChangeWatch *watch, GString *out);
