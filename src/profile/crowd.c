#include "profile/crowd.h"

#include <string.h>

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
        const guint64 keys[PM_CUTS] = {cluster->slot, (guint64)member->id, (guint64)member->host};
        for (guint cut = 0; cut < PM_CUTS; cut++) {
            PmCluster *group =
                pm_run_cluster(crowd, cut * PM_CROWD_GROUPS + (guint)(keys[cut] % PM_CROWD_GROUPS));
            group->seconds += cluster->seconds;
            for (guint i = 0; i < cluster->cells->len; i++) {
                const PmCell *cell = &g_array_index(cluster->cells, PmCell, i);
                pm_cluster_add(group, cell->entry, cell->seconds);
            }
        }
    }
}

/* Calls `visit` with the processes of each service, by ID. */
static void for_each_service(PmSpread *spread, void (*visit)(PmSpread *, PmId, GPtrArray *))
{
    g_autoptr(GHashTable) services =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GList) runs = pm_spread_runs(spread);
    for (const GList *at = runs; at; at = at->next) {
        void *service = GSIZE_TO_POINTER(((const PmRun *)at->data)->service);
        if (!g_hash_table_contains(services, service))
            g_hash_table_insert(services, service, g_ptr_array_new());
        if (!pm_run_is_crowd(at->data))
            g_ptr_array_add(g_hash_table_lookup(services, service), at->data);
    }
    GHashTableIter next;
    g_hash_table_iter_init(&next, services);
    for (void *service, *members; g_hash_table_iter_next(&next, &service, &members);)
        visit(spread, (PmId)GPOINTER_TO_SIZE(service), members);
}

static void keep_witnesses(PmSpread *spread, PmId service, GPtrArray *members)
{
    const PmRun *crowd = g_hash_table_lookup(spread->runs, &service);
    if (!crowd || !pm_run_is_crowd(crowd))
        return;
    for (guint i = 0; i < members->len; i++) {
        PmRun *run = members->pdata[i];
        g_hash_table_remove_all(run->clusters);
        memset(run->heap_count, 0, sizeof run->heap_count);
        if (i >= PM_MOST_APART)
            g_hash_table_remove(spread->runs, &run->id);
    }
}

void pm_spread_keep_witnesses(PmSpread *spread)
{
    for_each_service(spread, keep_witnesses);
}

static void gather(PmSpread *spread, PmId service, GPtrArray *members)
{
    if (members->len <= PM_MOST_APART || g_hash_table_contains(spread->runs, &service))
        return;
    PmRun *crowd = pm_spread_run(spread, service);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < members->len; i++) {
        PmRun *member = members->pdata[i];
        join(crowd, member);
        crowd->hosts += g_hash_table_add(hosts, &member->host);
    }
    crowd->service = service;
    crowd->processes = members->len;
}

void pm_spread_gather_crowds(PmSpread *spread)
{
    for_each_service(spread, gather);
    pm_spread_keep_witnesses(spread);
}
