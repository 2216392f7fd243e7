/* pmprof-once: its settings, and its ways of working. */
#pragma once

#include "cli/output.h"
#include "container/scope.h"
#include "corefile/corefile.h"
#include "formats/thread_traces.h"
#include "profile/profile.h"
#include "settings/sampler_settings.h"
#include "store/sqlite/store.h"

typedef struct {
    PmSamplerSettings sampler;
    PmScope scope;
    PmCoreSource core;
    PmOutput output;
    PmType type;
    PmGrouping grouping;
    char *db;
    gint64 duration;             /* 0 for no end */
    gint64 period, least_period; /* see PmRecordingPlan */
    guint runs;
    gboolean is_live;
    double max_overhead;
    char **command; /* may be NULL */
} PmOnceSettings;

/* `store` may be NULL. On success, `*exit_status` is the status to exit with. */
gboolean pm_once_capture(const PmOnceSettings *settings, PmStore *store, int *exit_status,
                         GError **error);
gboolean pm_once_record(PmOnceSettings *settings, PmStore *store, int *exit_status, GError **error);
gboolean pm_once_read_core(const PmOnceSettings *settings, GError **error);

/* For the formats that need no captures. `program` names the first process, and `traces` may be
 * NULL. */
void pm_once_write_profile(GString *out, const PmOnceSettings *settings, const PmProfile *profile,
                           const PmThreadTraces *traces, const char *program, PmPool *pool);
