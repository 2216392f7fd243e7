#include "profile/restack.h"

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
        pm_sample_clusters_renumber(profile->sample_clusters, new_index, TRUE);
}
