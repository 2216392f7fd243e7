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

static void strip(PmRun *run)
{
    g_hash_table_remove_all(run->clusters);
    memset(run->heap_count, 0, sizeof run->heap_count);
}

static void keep_sampled_processes(void *service, void *list, void *data)
{
    PmSampleClusters *sample_clusters = data;
    const GPtrArray *members = list;
    const PmRun *aggregate =
        g_hash_table_lookup(sample_clusters->runs, &(PmId){(PmId)GPOINTER_TO_SIZE(service)});
    for (guint i = 0; aggregate && pm_run_is_aggregate(aggregate) && i < members->len; i++) {
        PmRun *run = members->pdata[i];
        strip(run);
        if (i >= PM_SAMPLED_PROCESSES)
            g_hash_table_remove(sample_clusters->runs, &run->id);
    }
}

void pm_aggregates_keep_sampled(PmSampleClusters *sample_clusters)
{
    g_autoptr(GHashTable) services = members_by_service(sample_clusters);
    g_hash_table_foreach(services, keep_sampled_processes, sample_clusters);
}

typedef struct {
    gint64 processes;
    GHashTable *hosts;
    gboolean is_id_taken; /* by a process, so that there can be no aggregate */
    GArray *sampled;      /* the lowest PmId so far, in order */
} Service;

struct PmAggregator {
    PmSampleClusters *sample_clusters;
    PmAggregates aggregates;
    GHashTable *services; /* by their IDs as pointers */
};

static void service_destroy(void *data)
{
    g_autofree Service *service = data;
    g_hash_table_unref(service->hosts);
    g_array_unref(service->sampled);
}

PmAggregator *pm_aggregator_create(PmSampleClusters *sample_clusters, PmAggregates aggregates,
                                   const GArray *members)
{
    GHashTable *services = g_hash_table_new_full(NULL, NULL, NULL, service_destroy);
    guint count = sample_clusters && aggregates != PM_AGGREGATES_NONE ? members->len : 0;
    const PmServiceMember *all = (const PmServiceMember *)members->data;
    for (guint i = 0; i < count; i++) {
        Service *service = g_hash_table_lookup(services, GSIZE_TO_POINTER(all[i].service));
        if (!service) {
            service = g_new(Service, 1);
            *service = (Service){.hosts = g_hash_table_new(NULL, NULL),
                                 .sampled = g_array_new(FALSE, FALSE, sizeof(PmId))};
            g_hash_table_insert(services, GSIZE_TO_POINTER(all[i].service), service);
        }
        service->processes++;
        g_hash_table_add(service->hosts, GSIZE_TO_POINTER(all[i].host));
    }
    for (guint i = 0; i < count; i++) {
        Service *namesake = g_hash_table_lookup(services, GSIZE_TO_POINTER(all[i].id));
        if (namesake)
            namesake->is_id_taken = TRUE;
    }
    return g_memdup2(&(PmAggregator){sample_clusters, aggregates, services}, sizeof(PmAggregator));
}

void pm_aggregator_destroy(PmAggregator *aggregator)
{
    g_hash_table_unref(aggregator->services);
    g_free(aggregator);
}

static void keep_if_sampled(PmSampleClusters *sample_clusters, GArray *sampled, PmRun *run)
{
    strip(run);
    guint at = sampled->len;
    while (at > 0 && g_array_index(sampled, PmId, at - 1) > run->id)
        at--;
    g_array_insert_val(sampled, at, run->id);
    if (sampled->len <= PM_SAMPLED_PROCESSES)
        return;
    g_hash_table_remove(sample_clusters->runs, &g_array_index(sampled, PmId, PM_SAMPLED_PROCESSES));
    g_array_set_size(sampled, PM_SAMPLED_PROCESSES);
}

void pm_aggregator_take(PmAggregator *aggregator, const PmServiceMember *member)
{
    Service *service = g_hash_table_lookup(aggregator->services, GSIZE_TO_POINTER(member->service));
    if (!service || service->is_id_taken)
        return;
    gint64 hosts = g_hash_table_size(service->hosts);
    PmRun *run = g_hash_table_lookup(aggregator->sample_clusters->runs, &member->id);
    if (!run || !pm_service_is_aggregated(service->processes, hosts))
        return;
    PmRun *aggregate = pm_sample_clusters_run(aggregator->sample_clusters, member->service);
    aggregate->hosts = hosts;
    aggregate->service = member->service;
    aggregate->processes = service->processes;
    aggregate->is_lean = pm_aggregates_are_lean(aggregator->aggregates,
                                                g_hash_table_size(aggregator->services), hosts);
    join(aggregate, run);
    keep_if_sampled(aggregator->sample_clusters, service->sampled, run);
}

void pm_aggregates_gather(PmSampleClusters *sample_clusters, PmAggregates aggregates)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(PmServiceMember));
    g_autoptr(GList) runs = pm_sample_clusters_runs(sample_clusters);
    for (const GList *at = runs; at; at = at->next) {
        const PmRun *run = at->data;
        g_array_append_val(members, ((PmServiceMember){run->id, run->host, run->service}));
    }
    g_autoptr(PmAggregator) aggregator = pm_aggregator_create(sample_clusters, aggregates, members);
    for (guint i = 0; i < members->len; i++)
        pm_aggregator_take(aggregator, &g_array_index(members, PmServiceMember, i));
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
