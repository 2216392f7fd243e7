#pragma once

#include "container/scope.h"
#include "settings/sampler_settings.h"
#include "store/sqlite/prune.h"
#include "upload/client.h"
#include "upload/pyroscope/upload.h"

typedef struct {
    PmSamplerSettings sampler;
    PmScope scope;
    gint64 interval;
    gint64 burst; /* the longest; 0 for none, and negative if it was not given */
    guint count;  /* 0 for no end */
    guint max_targets;
    double max_overhead;
    gboolean heap_profile;
    char *db;
    PmStoreBounds bounds;
    char *upload; /* a collector's URL, or NULL */
    PmAccess access;
    gint64 upload_interval;
    PmPyroscopeSettings pyroscope;
    gboolean retries_set_aside, resends;
    gboolean drains, lists_set_aside; /* instead of sampling */
    char *listen;                     /* for metrics, or NULL */
    char *config;
} PmDaemonSettings;

PmDaemonSettings *pm_daemon_settings_create(void);
void pm_daemon_settings_destroy(PmDaemonSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmDaemonSettings, pm_daemon_settings_destroy)

/* What `burst` comes to. */
gint64 pm_daemon_longest_burst(const PmDaemonSettings *settings);

/* Whether wakes have GDB as the budget allows, and not always or never. */
gboolean pm_daemon_takes_turns_with_gdb(const PmDaemonSettings *settings);
