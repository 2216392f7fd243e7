#include "profile/service_aggregate.h"

#include <string.h>

enum { MANY_HOSTS = 64, MANY_PROCESSES = 1024 };

gboolean pm_service_is_crowd(gint64 processes, gint64 hosts)
{
    return hosts > MANY_HOSTS || processes > MANY_PROCESSES;
}

PmMoments pm_run_moments(const PmRun *run, PmHeapFigure figure)
{
    if (pm_run_is_crowd(run))
        return run->heap_moments[figure];
    return run->heap_count[figure] > 0
               ? (PmMoments){1, run->heap_sum[figure] / (double)run->heap_count[figure]}
               : (PmMoments){0};
}

static void join(PmRun *crowd, const PmRun *member)
{
    crowd->first_us = MIN(crowd->first_us, member->first_us);
    crowd->last_us = MAX(crowd->last_us, member->last_us);
    for (int figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++)
        pm_moments_add(&crowd->heap_moments[figure], pm_run_moments(member, figure));
    g_autoptr(GList) clusters = g_hash_table_get_values(member->clusters);
    for (const GList *at = clusters; at; at = at->next) {
        const PmCluster *cluster = at->data;
        const guint64 keys[PM_CUTS] = {crowd->is_lean ? (guint64)member->host : cluster->slot,
                                       (guint64)member->id, (guint64)member->host};
        for (guint cut = 0; cut < (crowd->is_lean ? 1 : PM_CUTS); cut++) {
            PmCluster *group = pm_run_cluster(
                crowd,
                cut * PM_CROWD_GROUPS +
                    (guint)(keys[cut] % (cut == PM_CUT_HOST ? PM_HOST_GROUPS : PM_CROWD_GROUPS)));
            group->seconds += cluster->seconds;
            for (guint i = 0; i < cluster->cells->len; i++) {
                const PmCell *cell = &g_array_index(cluster->cells, PmCell, i);
                pm_cluster_add(group, cell->entry, cell->seconds);
            }
        }
    }
}

/* A list of the processes of each service, by their IDs. The keys are IDs as pointers. */
static GHashTable *members_by_service(const PmSpread *spread)
{
    GHashTable *services =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GList) runs = pm_spread_runs(spread);
    for (const GList *at = runs; at; at = at->next) {
        void *service = GSIZE_TO_POINTER(((const PmRun *)at->data)->service);
        if (!g_hash_table_contains(services, service))
            g_hash_table_insert(services, service, g_ptr_array_new());
        if (!pm_run_is_crowd(at->data))
            g_ptr_array_add(g_hash_table_lookup(services, service), at->data);
    }
    return services;
}

static void keep_witnesses(void *service, void *list, void *data)
{
    PmSpread *spread = data;
    const GPtrArray *members = list;
    const PmRun *crowd =
        g_hash_table_lookup(spread->runs, &(PmId){(PmId)GPOINTER_TO_SIZE(service)});
    for (guint i = 0; crowd && pm_run_is_crowd(crowd) && i < members->len; i++) {
        PmRun *run = members->pdata[i];
        g_hash_table_remove_all(run->clusters);
        memset(run->heap_count, 0, sizeof run->heap_count);
        if (i >= PM_WITNESSES)
            g_hash_table_remove(spread->runs, &run->id);
    }
}

void pm_spread_keep_witnesses(PmSpread *spread)
{
    g_autoptr(GHashTable) services = members_by_service(spread);
    g_hash_table_foreach(services, keep_witnesses, spread);
}

static void gather(PmSpread *spread, const GPtrArray *members, PmCrowds crowds, guint services)
{
    PmId service = ((const PmRun *)members->pdata[0])->service;
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < members->len; i++)
        g_hash_table_add(hosts, &((PmRun *)members->pdata[i])->host);
    if (!pm_service_is_crowd(members->len, g_hash_table_size(hosts)) ||
        g_hash_table_contains(spread->runs, &service))
        return;
    PmRun *crowd = pm_spread_run(spread, service);
    crowd->hosts = g_hash_table_size(hosts);
    crowd->service = service;
    crowd->processes = members->len;
    crowd->is_lean = pm_crowds_are_lean(crowds, services, crowd->hosts);
    for (guint i = 0; i < members->len; i++)
        join(crowd, members->pdata[i]);
}

void pm_spread_gather_crowds(PmSpread *spread, PmCrowds crowds)
{
    g_autoptr(GHashTable) services = members_by_service(spread);
    g_autoptr(GList) lists = g_hash_table_get_values(services);
    for (const GList *at = lists; crowds != PM_CROWDS_NONE && at; at = at->next)
        gather(spread, at->data, crowds, g_hash_table_size(services));
    pm_spread_keep_witnesses(spread);
}

gboolean pm_crowds_are_lean(PmCrowds crowds, guint services, gint64 hosts)
{
    return crowds == PM_CROWDS_LEAN && services == 1 && hosts > MANY_HOSTS;
}

static gboolean is_lean_run(void *id G_GNUC_UNUSED, void *run, void *data G_GNUC_UNUSED)
{
    return ((const PmRun *)run)->is_lean;
}

int pm_side_too_lean(const PmProfile *a, const PmProfile *b)
{
    if (!a->spread || !b->spread)
        return PM_SIDES;
    gboolean a_is_lean = g_hash_table_find(a->spread->runs, is_lean_run, NULL) != NULL;
    gboolean b_is_lean = g_hash_table_find(b->spread->runs, is_lean_run, NULL) != NULL;
    return a_is_lean == b_is_lean ? PM_SIDES : a_is_lean ? PM_SIDE_A : PM_SIDE_B;
}

gboolean pm_sides_refetch_lean(PmProfile *sides[PM_SIDES], PmQuery *query, PmSideFetcher *fetch,
                               void *data, GError **error)
{
    int side = pm_side_too_lean(sides[PM_SIDE_A], sides[PM_SIDE_B]);
    if (side == PM_SIDES)
        return TRUE;
    query->crowds = PM_CROWDS_FULL;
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
