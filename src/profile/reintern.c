#include "profile/profile.h"

static void reintern_texts(GHashTable *set, PmPool *pool)
{
    g_autoptr(GList) texts = g_hash_table_get_keys(set);
    g_hash_table_remove_all(set);
    for (const GList *text = texts; text; text = text->next)
        g_hash_table_add(set, (void *)pm_pool_text(pool, text->data));
}

static const PmStack *reintern_stack(const PmStack *stack, GHashTable *frames, PmPool *pool)
{
    g_autoptr(GPtrArray) path = g_ptr_array_sized_new(stack->depth);
    for (guint i = 0; i < stack->depth; i++) {
        void *frame = g_hash_table_lookup(frames, stack->frames[i]);
        if (!frame) {
            frame = (void *)pm_pool_frame(pool, stack->frames[i]);
            g_hash_table_insert(frames, (void *)stack->frames[i], frame);
        }
        g_ptr_array_add(path, frame);
    }
    return pm_pool_stack(pool, path, stack->complete);
}

void pm_profile_reintern(PmProfile *profile, PmPool *pool)
{
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    profile->value = profile->objects = 0;
    for (guint i = 0; i < profile->entries->len; i++) {
        PmEntry *entry = profile->entries->pdata[i];
        entry->stack = reintern_stack(entry->stack, frames, pool);
        entry->group = pm_pool_text(pool, entry->group);
        profile->value += entry->value;
        profile->objects += entry->objects;
    }
    pm_profile_reindex(profile);
    if (!profile->sample_clusters)
        return;
    reintern_texts(profile->sample_clusters->engines, pool);
    g_autoptr(GList) runs = g_hash_table_get_values(profile->sample_clusters->runs);
    for (const GList *run = runs; run; run = run->next) {
        reintern_texts(((PmRun *)run->data)->experiment_sets, pool);
        g_autoptr(GList) clusters = pm_run_clusters(run->data);
        for (const GList *cluster = clusters; cluster; cluster = cluster->next)
            pm_cluster_compact(cluster->data);
    }
}
