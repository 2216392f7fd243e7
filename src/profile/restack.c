#include "profile/restack.h"

static void renumber_cells(PmSampleClusters *sample_clusters, const guint *new_index)
{
    g_autoptr(GList) runs = pm_sample_clusters_runs(sample_clusters);
    for (const GList *run = runs; run; run = run->next) {
        g_autoptr(GList) clusters = pm_run_clusters(run->data);
        for (const GList *at = clusters; at; at = at->next) {
            PmCluster *cluster = at->data;
            for (guint i = 0; i < cluster->cells->len; i++) {
                PmCell *cell = &g_array_index(cluster->cells, PmCell, i);
                cell->entry = new_index[cell->entry];
            }
            pm_cluster_compact(cluster);
        }
    }
}

void pm_profile_restack(PmProfile *profile, PmRestacker *restack, void *data)
{
    const PmProfile totals = *profile;
    g_autoptr(GPtrArray) before = profile->entries;
    g_autofree guint *new_index = g_new(guint, before->len);
    profile->entries = g_ptr_array_new_full(before->len, g_free);
    pm_profile_reindex(profile);
    for (guint i = 0; i < before->len; i++) {
        PmEntry *entry = before->pdata[i];
        entry->stack = restack(entry->stack, data);
        new_index[i] = pm_profile_add(profile, entry)->index;
    }
    profile->samples = totals.samples;
    profile->incomplete = totals.incomplete;
    profile->value = totals.value;
    profile->objects = totals.objects;
    if (profile->entries->len < before->len)
        renumber_cells(profile->sample_clusters, new_index);
}
