#include "heap/trace/cohorts.h"

typedef struct {
    guint64 id; /* of the site and the cohort's key */
    guint index;
    PmCandidates candidates;
} Entry;

enum { RECENT_BITS = 8 };

struct PmCohorts {
    PmTrace *trace;
    GHashTable *entries;
    Entry *recent[1 << RECENT_BITS];
};

static guint hash_of(const void *id)
{
    return (guint)(*(const guint64 *)id * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) >> 32);
}

PmCohorts *pm_cohorts_create(PmTrace *trace)
{
    PmCohorts *cohorts = g_new0(PmCohorts, 1);
    cohorts->trace = trace;
    cohorts->entries = g_hash_table_new_full(hash_of, g_int64_equal, g_free, NULL);
    return cohorts;
}

void pm_cohorts_destroy(PmCohorts *cohorts)
{
    g_hash_table_unref(cohorts->entries);
    g_free(cohorts);
}

static guint64 id_of(guint site, const PmCohort *cohort)
{
    return (guint64)site << 36 | pm_cohort_key(cohort);
}

static void come_to(Entry *entry, PmCohort *cohort, PmCandidates now)
{
    if (entry->candidates.teardown != now.teardown)
        cohort->held = (PmLiveSize){0};
    if (entry->candidates.peak != now.peak)
        cohort->at_peak = (PmLiveSize){0};
    entry->candidates = now;
}

void pm_cohorts_add(PmCohorts *cohorts, guint site, const PmCohort *addition, PmCandidates now)
{
    GArray *all = ((PmTraceSite *)cohorts->trace->sites->pdata[site])->cohorts;
    guint64 id = id_of(site, addition);
    Entry **recent = &cohorts->recent[hash_of(&id) >> (32 - RECENT_BITS)];
    if (!*recent || (*recent)->id != id)
        *recent = g_hash_table_lookup(cohorts->entries, &id);
    if (!*recent) {
        *recent = g_memdup2(&(Entry){id, all->len, now}, sizeof(Entry));
        g_hash_table_add(cohorts->entries, *recent);
        g_array_append_val(all, *addition);
        return;
    }
    PmCohort *cohort = &g_array_index(all, PmCohort, (*recent)->index);
    come_to(*recent, cohort, now);
    pm_cohort_merge(cohort, addition);
}

void pm_cohorts_settle(PmCohorts *cohorts, guint site, PmCandidates last)
{
    const PmTraceSite *owner = cohorts->trace->sites->pdata[site];
    for (guint i = 0; i < owner->cohorts->len; i++) {
        PmCohort *cohort = &g_array_index(owner->cohorts, PmCohort, i);
        come_to(g_hash_table_lookup(cohorts->entries, &(guint64){id_of(site, cohort)}), cohort,
                last);
        if (cohort->kind == PM_COHORT_UNFREED && owner->holds_unfreed)
            cohort->held = cohort->all;
        else if (!owner->holds_freed)
            cohort->held = (PmLiveSize){0};
    }
}
