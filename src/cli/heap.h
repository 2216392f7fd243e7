/* pmprof-heap: its settings, and its verbs. */
#pragma once

#include "cli/output.h"
#include "container/scope.h"
#include "sampler/subject.h"

typedef struct {
    PmSamplerSettings sampler;
    PmScope scope;
    PmCoreSource core;
    PmOutput output; /* prepared for one of the verb's formats */
    guint top;
    char **arguments; /* those after the verb; it ends with NULL */
    int exit_status;  /* a verb that succeeds may set it */
} PmHeapSettings;

/* Opens the one target that the options name. */
PmSubject *pm_heap_open_subject(const PmHeapSettings *settings, GError **error);

gboolean pm_heap_stats(PmHeapSettings *settings, GError **error);
gboolean pm_heap_types(PmHeapSettings *settings, GError **error);
gboolean pm_heap_list(PmHeapSettings *settings, GError **error);
gboolean pm_heap_show(PmHeapSettings *settings, GError **error);
gboolean pm_heap_why(PmHeapSettings *settings, GError **error);
gboolean pm_heap_leaks(PmHeapSettings *settings, GError **error);
gboolean pm_heap_core(PmHeapSettings *settings, GError **error);
