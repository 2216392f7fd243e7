/* Where the profiles of one selection come from, a range of time at a time. */
#pragma once

#include "profile/cpu_timeline.h"

typedef struct {
    /* The query has the range. A profile without captures is no failure. */
    PmProfile *(*fetch)(void *data, const PmQuery *query, PmPool *pool, GError **error);
    /* As pm_namer_name. */
    void (*name)(void *data, PmProfile *const *profiles, guint count, PmPool *pool);
    void *data;
} PmRangeSource;

/* The named CPU profile of a step, or of its beginning if that has captures enough. */
PmProfile *pm_range_source_step(const PmRangeSource *source, const PmCpuTimeline *timeline,
                                guint step, PmPool *pool, GError **error);

/* Leaves the timeline one series: the CPU time of a function and its callees. A part of its name
 * will do. */
gboolean pm_range_source_follow(const PmRangeSource *source, PmCpuTimeline *timeline,
                                const char *function, GError **error);

/* Each of that one's steps takes a query, so it should have no more than these. */
enum { PM_FUNCTION_STEPS = 85 };
