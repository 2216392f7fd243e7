#include "diff/warnings.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/service_aggregate.h"

#include <math.h>
#include <string.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B, ENOUGH_FREEDOM = 8 };

#define SAY(list, ...) g_ptr_array_add(list, g_strdup_printf(__VA_ARGS__))

static gboolean share_samples(const PmRun *a, const PmRun *b)
{
    if (a->last_us < b->first_us || b->last_us < a->first_us)
        return FALSE;
    g_autoptr(GList) sets = g_hash_table_get_keys(a->experiment_sets);
    for (const GList *set = sets; set; set = set->next)
        if (g_hash_table_contains(b->experiment_sets, set->data))
            return TRUE;
    return FALSE;
}

void pm_warnings_check_overlap(PmDiff *diff)
{
    const PmSampleClusters *a = diff->profile[A]->sample_clusters,
                           *b = diff->profile[B]->sample_clusters;
    gboolean overlap = g_str_equal(diff->source[A], diff->source[B]);
    g_autoptr(GList) runs = a && b ? g_hash_table_get_values(a->runs) : NULL;
    for (const GList *at = runs; at; at = at->next) {
        const PmRun *run = at->data, *other = g_hash_table_lookup(b->runs, &run->id);
        if (pm_run_is_aggregate(run))
            continue;
        diff->share_processes |=
            other && run->first_us <= other->last_us && other->first_us <= run->last_us;
        overlap |= other && share_samples(run, other);
    }
    if (overlap)
        SAY(diff->warnings,
            "The sides overlap: some samples are in both, which hides differences.");
}

static char *list_engines(const PmSampleClusters *sample_clusters)
{
    g_autofree char **names =
        (char **)g_hash_table_get_keys_as_array(sample_clusters->engines, NULL);
    qsort(names, g_hash_table_size(sample_clusters->engines), sizeof *names,
          pm_text_compare_indirect);
    return g_strjoinv(" and ", names);
}

static double kernel_share(const PmProfile *profile)
{
    double value = 0;
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        if (entry->stack->depth > 0 && entry->stack->frames[0]->flags & PM_FRAME_KERNEL)
            value += entry->value;
    }
    return value / profile->value;
}

static void check_method(PmDiff *diff)
{
    const char *const prefix = "The sides were captured differently:";
    const double notable = 0.2;
    const PmProfile *a = diff->profile[A], *b = diff->profile[B];
    if (a->type != b->type && a->type != PM_TYPE_UNSTATED && b->type != PM_TYPE_UNSTATED)
        SAY(diff->warnings, "%s A has %s samples, and B %s samples.", prefix, pm_type_name(a->type),
            pm_type_name(b->type));
    if (a->sample_clusters && b->sample_clusters) {
        g_autofree char *of_a = list_engines(a->sample_clusters),
                        *of_b = list_engines(b->sample_clusters);
        /* The other two copy stacks alike, and the daemon takes turns at them. */
        if (*of_a && *of_b && !strstr(of_a, "attach") != !strstr(of_b, "attach"))
            SAY(diff->warnings, "%s A with the engine %s, and B with %s.", prefix, of_a, of_b);
    } else if (a->sample_clusters || b->sample_clusters) {
        SAY(diff->warnings, "%s only %c has captures.", prefix, a->sample_clusters ? 'A' : 'B');
    }
    double in_a = kernel_share(a), in_b = kernel_share(b);
    if ((in_a > 0) != (in_b > 0) && in_a + in_b > notable)
        SAY(diff->warnings, "%s only %c has kernel frames.", prefix, in_a > 0 ? 'A' : 'B');
    double cut_a = (double)a->incomplete / (double)a->samples;
    double cut_b = (double)b->incomplete / (double)b->samples;
    if (fabs(cut_a - cut_b) > notable / 4)
        SAY(diff->warnings, "%s %.0f%% of A's stacks and %.0f%% of B's are incomplete.", prefix,
            100 * cut_a, 100 * cut_b);
}

/* The level that limits the largest service. */
static const PmLevel *main_level(const PmDesign *design)
{
    const double much = 0.5;
    const PmLevel *found = NULL;
    for (guint i = 0; i < design->levels->len; i++) {
        const PmLevel *level = &g_array_index(design->levels, PmLevel, i);
        double weight = level->base[A] + level->base[B];
        gboolean is_better =
            !found || (level->service == found->service ? level->differs && !found->differs
                                                        : weight > found->base[A] + found->base[B]);
        found = weight >= much && is_better ? level : found;
    }
    return found;
}

static void note_units(PmDiff *diff)
{
    const PmLevel *level = main_level(diff->design);
    const char *units = level && level->unit == PM_BY_HOST ? "hosts" : "processes";
    if (!level || level->unit == PM_BY_STRETCH)
        SAY(diff->notes,
            "Errors come from the variance between captures%s. With one process of a service on a "
            "side, they cannot show whether another run or host would agree.",
            level ? " and over time" : "");
    else if (level->differs && level->freedom < ENOUGH_FREEDOM)
        SAY(diff->notes,
            "Errors come from %u and %u %s, which differ among themselves. So few can show only "
            "very large changes: add %s, not samples.",
            level->units[A], level->units[B], units, units);
    else
        SAY(diff->notes, "Errors come from the variance between %u and %u %s, and %s.",
            level->units[A], level->units[B], units,
            pm_diff_is_heap(diff) ? "from the sampling of allocations" : "their captures");
}

static void note_dumps(PmDiff *diff)
{
    const PmProfile *a = diff->profile[A], *b = diff->profile[B];
    if (a->caption && b->caption && MAX(a->sample_bytes, b->sample_bytes) == 1) {
        SAY(diff->notes,
            "Every allocation of both runs is counted. The intervals only keep a few "
            "small blocks from being a finding, and cannot show whether another run would agree.");
        return;
    }
    if (!a->sample_clusters || !b->sample_clusters)
        SAY(diff->notes, "A file with only totals is taken as one dump of one process.");
    if (a->sample_bytes == 0 || b->sample_bytes == 0)
        SAY(diff->notes,
            "A file that does not say how it was sampled is taken to have a sample every %s.",
            pm_size_text(PM_USUAL_SAMPLE_BYTES).text);
    if (main_level(diff->design))
        note_units(diff);
    else if (MIN(a->captures, b->captures) < PM_DUMP_SLOTS)
        SAY(diff->notes,
            "Errors come mostly from the sampling of allocations. With fewer than %d dumps on a "
            "side, memory that comes and goes can pass for a change. Take more dumps.",
            PM_DUMP_SLOTS);
    else
        SAY(diff->notes,
            "Errors come from the sampling of allocations, and from how live bytes come and go. "
            "With one process of a service on a side, they cannot show whether another run or host "
            "would agree.");
}

static void note_captures(PmDiff *diff)
{
    const PmProfile *a = diff->profile[A], *b = diff->profile[B];
    if (a->has_estimated_samples || b->has_estimated_samples)
        SAY(diff->notes,
            "A file with only weights is taken to have as many samples as their steps suggest.");
    else if (!a->sample_clusters || !b->sample_clusters)
        SAY(diff->notes, "A file with only counts is taken as independent samples. If threads "
                         "moved together, the intervals are too narrow.");
    if ((a->sample_clusters && a->captures < PM_FEW_CAPTURES) ||
        (b->sample_clusters && b->captures < PM_FEW_CAPTURES))
        SAY(diff->notes,
            "With fewer than %d captures on a side, each counts as one sample, since its threads "
            "may move together. Take more captures.",
            PM_FEW_CAPTURES);
    else if (a->sample_clusters && b->sample_clusters)
        note_units(diff);
}

static void check_accounting(PmDiff *diff)
{
    gboolean lacks[PM_SIDES];
    for (int side = 0; side < PM_SIDES; side++)
        lacks[side] = diff->profile[side]->type == PM_TYPE_CPU &&
                      diff->profile[side]->sample_clusters &&
                      !pm_profile_is_accounted(diff->profile[side]);
    if (lacks[A] || lacks[B])
        SAY(lacks[A] && lacks[B] ? diff->notes : diff->warnings,
            "%s no CPU accounting, like lone captures and those of version 1. Their time is a "
            "count of samples, which "
            "may include threads that were only queued for a CPU.",
            !lacks[B]   ? "A has"
            : !lacks[A] ? "B has"
                        : "A and B have");
    if (diff->share_processes && pm_diff_values(diff) == PM_VALUES_THREADS &&
        !pm_diff_has_cores(diff))
        SAY(diff->warnings, "The sides share processes, and each counts only the captures that "
                            "hold one of its threads. --normalize stable suits that better.");
    const PmRatio *total = pm_diff_has_cost(diff) ? &diff->cost : &diff->cores;
    if (total->is_assumed)
        SAY(diff->notes,
            "The total's interval assumes that like %s differ by %g%%, as a standard deviation.%s",
            diff->cost_basis == PM_NORMALIZE_RUN ? "runs" : "processes", 100 * PM_ASSUMED_SCATTER,
            diff->cost_basis == PM_NORMALIZE_RUN ? " More runs, with pmprof-once --runs, narrow it."
                                                 : "");
}

void pm_warnings_add(PmDiff *diff)
{
    check_accounting(diff);
    check_method(diff);
    if (pm_diff_is_heap(diff))
        note_dumps(diff);
    else
        note_captures(diff);
}
