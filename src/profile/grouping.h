/* --group-by: what the root frames of a profile, or the series of a timeline, stand for. */
#pragma once

#include "profile/stack.h"

/* One of the constants, which are compared by address; or else the key of a label. */
typedef const char *PmGrouping;

#define PM_GROUP_NONE ((PmGrouping)NULL)
extern const char PM_GROUP_THREAD[], PM_GROUP_PROCESS[], PM_GROUP_EXPERIMENT[];

/* For a label, the result is `text` itself. */
gboolean pm_grouping_parse(const char *text, PmGrouping *grouping, GError **error);

gboolean pm_grouping_is_label(PmGrouping grouping);
gboolean pm_grouping_spans_processes(PmGrouping grouping); /* by a label, or by experiment */
gboolean pm_grouping_check_for_timeline(PmGrouping grouping, GError **error);

/* The group of a process, under PM_GROUP_PROCESS. */
const char *pm_process_group(const char *path, int pid, PmPool *pool);

/* That of a label's value or a set of experiments, which may be NULL or empty: "[no KEY]". */
const char *pm_group_name(PmGrouping grouping, const char *value, PmPool *pool);
#define PM_NO_EXPERIMENT "[no experiment]"
