#include "profile/service_aggregate.h"

#include <string.h>

enum { MANY_HOSTS = 64, MANY_PROCESSES = 1024 };

gboolean pm_service_is_aggregated(gint64 processes, gint64 hosts)
{
    return hosts > MANY_HOSTS || processes > MANY_PROCESSES;
}

PmMoments pm_run_moments(const PmRun *run, PmHeapFigure figure)
{
    if (pm_run_is_aggregate(run))
        return run->heap_moments[figure];
    return run->heap_count[figure] > 0
               ? (PmMoments){1, run->heap_sum[figure] / (double)run->heap_count[figure]}
               : (PmMoments){0};
}

static void join(PmRun *aggregate, const PmRun *member)
{
    aggregate->first_us = MIN(aggregate->first_us, member->first_us);
    aggregate->last_us = MAX(aggregate->last_us, member->last_us);
    for (int figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++)
        pm_moments_add(&aggregate->heap_moments[figure], pm_run_moments(member, figure));
    g_autoptr(GList) clusters = g_hash_table_get_values(member->clusters);
    for (const GList *at = clusters; at; at = at->next) {
        const PmCluster *cluster = at->data;
        const guint64 keys[PM_CUTS] = {aggregate->is_lean ? (guint64)member->host : cluster->slot,
                                       (guint64)member->id, (guint64)member->host};
        for (guint cut = 0; cut < (aggregate->is_lean ? 1 : PM_CUTS); cut++) {
            PmCluster *group = pm_run_cluster(
                aggregate, cut * PM_AGGREGATE_GROUPS +
                               (guint)(keys[cut] % (cut == PM_CUT_HOST ? PM_HOST_GROUPS
                                                                       : PM_AGGREGATE_GROUPS)));
            group->weight += cluster->weight;
            pm_usage_add(&group->usage, &cluster->usage);
            for (guint i = 0; i < cluster->cells->len; i++) {
                const PmCell *cell = &g_array_index(cluster->cells, PmCell, i);
                pm_cluster_add(group, cell->entry, cell->value);
            }
        }
    }
}

/* A list of the processes of each service, by their IDs. The keys are IDs as pointers. */
static GHashTable *members_by_service(const PmSampleClusters *sample_clusters)
{
    GHashTable *services =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GList) runs = pm_sample_clusters_runs(sample_clusters);
    for (const GList *at = runs; at; at = at->next) {
        void *service = GSIZE_TO_POINTER(((const PmRun *)at->data)->service);
        if (!g_hash_table_contains(services, service))
            g_hash_table_insert(services, service, g_ptr_array_new());
        if (!pm_run_is_aggregate(at->data))
            g_ptr_array_add(g_hash_table_lookup(services, service), at->data);
    }
    return services;
}

static void keep_sampled_processes(void *service, void *list, void *data)
{
    PmSampleClusters *sample_clusters = data;
    const GPtrArray *members = list;
    const PmRun *aggregate =
        g_hash_table_lookup(sample_clusters->runs, &(PmId){(PmId)GPOINTER_TO_SIZE(service)});
    for (guint i = 0; aggregate && pm_run_is_aggregate(aggregate) && i < members->len; i++) {
        PmRun *run = members->pdata[i];
        g_hash_table_remove_all(run->clusters);
        memset(run->heap_count, 0, sizeof run->heap_count);
        if (i >= PM_SAMPLED_PROCESSES)
            g_hash_table_remove(sample_clusters->runs, &run->id);
    }
}

void pm_aggregates_keep_sampled(PmSampleClusters *sample_clusters)
{
    g_autoptr(GHashTable) services = members_by_service(sample_clusters);
    g_hash_table_foreach(services, keep_sampled_processes, sample_clusters);
}

static void gather(PmSampleClusters *sample_clusters, const GPtrArray *members,
                   PmAggregates aggregates, guint services)
{
    PmId service = ((const PmRun *)members->pdata[0])->service;
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < members->len; i++)
        g_hash_table_add(hosts, &((PmRun *)members->pdata[i])->host);
    if (!pm_service_is_aggregated(members->len, g_hash_table_size(hosts)) ||
        g_hash_table_contains(sample_clusters->runs, &service))
        return;
    PmRun *aggregate = pm_sample_clusters_run(sample_clusters, service);
    aggregate->hosts = g_hash_table_size(hosts);
    aggregate->service = service;
    aggregate->processes = members->len;
    aggregate->is_lean = pm_aggregates_are_lean(aggregates, services, aggregate->hosts);
    for (guint i = 0; i < members->len; i++)
        join(aggregate, members->pdata[i]);
}

void pm_aggregates_gather(PmSampleClusters *sample_clusters, PmAggregates aggregates)
{
    g_autoptr(GHashTable) services = members_by_service(sample_clusters);
    g_autoptr(GList) lists = g_hash_table_get_values(services);
    for (const GList *at = lists; aggregates != PM_AGGREGATES_NONE && at; at = at->next)
        gather(sample_clusters, at->data, aggregates, g_hash_table_size(services));
    pm_aggregates_keep_sampled(sample_clusters);
}

gboolean pm_aggregates_are_lean(PmAggregates aggregates, guint services, gint64 hosts)
{
    return aggregates == PM_AGGREGATES_LEAN && services == 1 && hosts > MANY_HOSTS;
}

static gboolean is_lean_run(void *id G_GNUC_UNUSED, void *run, void *data G_GNUC_UNUSED)
{
    return ((const PmRun *)run)->is_lean;
}

int pm_side_too_lean(const PmProfile *a, const PmProfile *b)
{
    if (!a->sample_clusters || !b->sample_clusters)
        return PM_SIDES;
    gboolean a_is_lean = g_hash_table_find(a->sample_clusters->runs, is_lean_run, NULL) != NULL;
    gboolean b_is_lean = g_hash_table_find(b->sample_clusters->runs, is_lean_run, NULL) != NULL;
    return a_is_lean == b_is_lean ? PM_SIDES : a_is_lean ? PM_SIDE_A : PM_SIDE_B;
}

gboolean pm_sides_refetch_lean(PmProfile *sides[PM_SIDES], PmQuery *query, PmSideFetcher *fetch,
                               void *data, GError **error)
{
    int side = pm_side_too_lean(sides[PM_SIDE_A], sides[PM_SIDE_B]);
    if (side == PM_SIDES)
        return TRUE;
    query->aggregates = PM_AGGREGATES_FULL;
    GError *problem = NULL;
    PmProfile *full = fetch(side, data, &problem);
    if (problem) {
        g_propagate_error(error, problem);
        return FALSE;
    }
    if (full) {
        pm_profile_destroy(sides[side]);
        sides[side] = full;
    }
    return TRUE;
}
