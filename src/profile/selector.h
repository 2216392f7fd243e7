/* Which samples a reader wants. */
#pragma once

#include "profile/profile.h"

/* From `since_us` up to, and not including, `until_us`. Either may be 0, for no bound. */
typedef struct {
    gint64 since_us, until_us;
} PmTimeRange;

gboolean pm_time_range_holds(const PmTimeRange *range, gint64 time_us);
void pm_time_range_narrow(PmTimeRange *range, const PmTimeRange *other);

/* A sample matches if it is in every one of the experiments and has every one of the labels. */
typedef struct {
    char *experiments; /* a set: see experiments.h */
    json_t *labels;
    PmTimeRange range;
} PmSelector;

/*
 * Reads an experiment ID, or terms such as `experiment=B,host=web3,since=2h`. NULL selects all.
 * In a label's value, two commas stand for one.
 */
PmSelector *pm_selector_parse(const char *text, GError **error);

/* Text that means the same at any time and in any zone; NULL if it selects all. */
char *pm_selector_format(const PmSelector *selector);

void pm_selector_destroy(PmSelector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSelector, pm_selector_destroy)

/* How far a store may shrink sample clusters: see service_aggregate.h. */
typedef enum { PM_AGGREGATES_NONE, PM_AGGREGATES_FULL, PM_AGGREGATES_LEAN } PmAggregates;

/* What to make of the samples of a store, a collector or a file. */
typedef struct {
    PmType type;
    PmGrouping grouping;
    PmTimeRange range;
    gboolean with_sample_clusters;
    PmAggregates aggregates;
    gboolean is_type_open; /* nobody chose it, so a file of captures is read as it was saved */
    gboolean
        ignores_lines; /* one stack may stand for all of its outline: see pm_stack_outline_id */
} PmQuery;

/* An empty profile of the kind that is asked for. */
PmProfile *pm_query_create_profile(const PmQuery *query);
