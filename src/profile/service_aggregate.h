/*
 * An aggregate is one PmRun that stands for all the processes of a large service, so that sample
 * clusters do not grow with the fleet. It has all of their samples three times over, each time cut
 * into a few groups: by slot, by process and by host. The variance between such groups estimates
 * that between their members, with fewer degrees of freedom.
 *
 * Where a profile is of one service on many hosts, it may be lean: cut by host alone, in the first
 * cut's place. That is a third of the size, and enough for a diff with another lean one. Any other
 * side needs to know which part of the variance is the hosts'.
 *
 * The processes with the lowest IDs stay listed as sampled processes, with no clusters or figures.
 * They show whether two sides share processes.
 */
#pragma once

#include "profile/selector.h"

/* A full aggregate may have few hosts, and those should seldom share a group. */
enum {
    PM_SAMPLED_PROCESSES = 64,
    PM_AGGREGATE_GROUPS = 32,
    PM_HOST_GROUPS = 4 * PM_AGGREGATE_GROUPS
};

/* Groups cost degrees of freedom, which a smaller service cannot spare. */
gboolean pm_service_is_aggregated(gint64 processes, gint64 hosts);

/* An aggregate's cluster has the slot `cut * PM_AGGREGATE_GROUPS + group`. */
typedef enum { PM_CUT_SLOT, PM_CUT_PROCESS, PM_CUT_HOST, PM_CUTS } PmCut;

static inline gboolean pm_run_is_aggregate(const PmRun *run)
{
    return run->processes > 0;
}

typedef struct {
    PmId id, host, service; /* as in its PmRun */
} PmServiceMember;

/* Makes aggregates while the processes come in, so that only one's clusters are held at a time. */
typedef struct PmAggregator PmAggregator;

/*
 * `members` has a PmServiceMember for each process that the clusters will have. With no clusters,
 * or with PM_AGGREGATES_NONE, it does nothing.
 */
PmAggregator *pm_aggregator_create(PmSampleClusters *sample_clusters, PmAggregates aggregates,
                                   const GArray *members);
void pm_aggregator_destroy(PmAggregator *aggregator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmAggregator, pm_aggregator_destroy)

/* Once for each member, when all its captures are in. */
void pm_aggregator_take(PmAggregator *aggregator, const PmServiceMember *member);

/* Makes an aggregate of each large service. There must be none yet. */
void pm_aggregates_gather(PmSampleClusters *sample_clusters, PmAggregates aggregates);

/* Whether a profile of that many services, with that many hosts, is to be lean. */
gboolean pm_aggregates_are_lean(PmAggregates aggregates, guint services, gint64 hosts);

/* The side that is lean and must be fetched again in full, or else PM_SIDES. */
int pm_side_too_lean(const PmProfile *a, const PmProfile *b);

/*
 * If there is such a side, makes `query` ask for full aggregates, and replaces the side with what
 * `fetch` then gives. That may be NULL with no error, for a side that cannot be had again.
 */
typedef PmProfile *PmSideFetcher(int side, void *data, GError **error);
gboolean pm_sides_refetch_lean(PmProfile *sides[PM_SIDES], PmQuery *query, PmSideFetcher *fetch,
                               void *data, GError **error);

/* Of the processes of each aggregate, keeps only the sampled ones, without clusters or figures. */
void pm_aggregates_keep_sampled(PmSampleClusters *sample_clusters);

/* Of one mean for each process. */
PmMoments pm_run_moments(const PmRun *run, PmHeapFigure figure);
