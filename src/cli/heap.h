/* pmprof-heap: its settings, and its verbs. */
#pragma once

#include "cli/options.h"
#include "cli/output.h"
#include "container/scope.h"
#include "corefile/heap_target.h"

typedef struct {
    guint64 sample_bytes;
    gint64 duration, interval, min_age; /* each 0 if it was not given */
    gboolean at_peak;
    char *stream, *from; /* for trace */
    gboolean has_min_age;
} PmHeapProfileSettings;

typedef struct {
    PmSamplerSettings sampler;
    PmScope scope;
    PmCoreSource core;
    PmOutput output; /* prepared for one of the verb's formats */
    PmHeapProfileSettings profile;
    gboolean is_native; /* the malloc heap, even if there is a managed one */
    guint top;
    char **arguments; /* those after the verb; it ends with NULL */
    int exit_status;  /* a verb may set it; if it is not 0, it stands even after a failure */
} PmHeapSettings;

enum { PM_USUAL_COMMAND_SAMPLE_BYTES = 64 << 10 };

extern const PmOption pm_heap_profile_options[], pm_heap_trace_options[];

/* Opens the one target that the options name. */
PmHeapTarget *pm_heap_open_target(const PmHeapSettings *settings, GError **error);

gboolean pm_heap_types(PmHeapSettings *settings, GError **error);
gboolean pm_heap_list(PmHeapSettings *settings, GError **error);
gboolean pm_heap_show(PmHeapSettings *settings, GError **error);
gboolean pm_heap_why(PmHeapSettings *settings, GError **error);
gboolean pm_heap_leaks(PmHeapSettings *settings, GError **error);
gboolean pm_heap_core(PmHeapSettings *settings, GError **error);
gboolean pm_heap_profile(PmHeapSettings *settings, GError **error);
gboolean pm_heap_trace(PmHeapSettings *settings, GError **error);

/* Says what cannot be seen of the command. Returns whether its own jemalloc is to profile it. */
gboolean pm_heap_check_command(const char *command);

/* Fails, for a command whose traces have no allocation. */
gboolean pm_heap_refuse_empty(const char *command, gboolean has_begun, GError **error);
