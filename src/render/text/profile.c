#include "render/text/profile.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/functions.h"
#include "profile/tree.h"

#define LEAST_BRANCH 0.005
enum { MAX_INDENT = 60 };

static void write_heading(GString *out, const PmProfile *profile, const char *first,
                          const char *second, const char *last)
{
    g_autofree char *basis = pm_profile_describe(profile);
    g_string_append_printf(out, "%s\n", basis);
    if (profile->samples == 0)
        return;
    int width = profile->type == PM_TYPE_HEAP ? 18 : 7;
    g_string_append_printf(out, "\n%*s ", width, first);
    if (second)
        g_string_append_printf(out, "%*s ", width, second);
    g_string_append_printf(out, " %s\n", last);
}

/* A heap's share comes with its bytes. */
static void write_share(GString *out, const PmProfile *profile, double share)
{
    if (profile->type == PM_TYPE_HEAP)
        g_string_append_printf(out, "%10s ", pm_bytes_text(share * profile->value).text);
    g_string_append_printf(out, "%6.1f%% ", 100 * share);
}

void pm_profile_write_text(GString *out, const PmProfile *profile, guint top)
{
    write_heading(out, profile, "self", "total", "function");
    g_autoptr(GPtrArray) functions = pm_profile_functions(profile);
    for (guint i = 0; i < MIN(functions->len, top); i++) {
        const PmFunctionShare *function = functions->pdata[i];
        write_share(out, profile, function->self);
        write_share(out, profile, function->total);
        g_string_append_c(out, ' ');
        pm_text_append_line(out, function->name);
    }
    if (functions->len > top)
        g_string_append_printf(out, "and %u more (--top)\n", functions->len - top);
    if (profile->type == PM_TYPE_LOCK && profile->samples > 0)
        g_string_append(out, "\n--type waiters shows who waited, under the same locks.\n");
}

static int compare_lightest_first(const void *left, const void *right)
{
    const PmNode *a = *(PmNode *const *)left, *b = *(PmNode *const *)right;
    return PM_COMPARE(a->value[PM_SIDE_A], b->value[PM_SIDE_A]) ?: g_strcmp0(b->name, a->name);
}

/* Pushes the children that are shown, and returns the sum of all. */
static double push_children(GPtrArray *pending, const PmNode *node, double least, guint *hidden)
{
    guint first = pending->len;
    double value = 0;
    for (PmNode *child = node->first_child; child; child = child->next_sibling) {
        value += child->value[PM_SIDE_A];
        if (child->value[PM_SIDE_A] >= least)
            g_ptr_array_add(pending, child);
        else
            (*hidden)++;
    }
    qsort(pending->pdata + first, pending->len - first, sizeof(void *), compare_lightest_first);
    return value;
}

void pm_profile_write_tree(GString *out, const PmProfile *profile, gboolean inverted)
{
    if (inverted)
        write_heading(out, profile, "share", NULL, "function, then its callers");
    else
        write_heading(out, profile, "total", "self", "function");
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) apart = pm_profile_with_builds_apart(profile, pool);
    g_autoptr(PmTree) tree = pm_tree_build(apart ?: profile, NULL, inverted);
    g_autoptr(GPtrArray) pending = g_ptr_array_sized_new(1);
    double least = LEAST_BRANCH * profile->value;
    guint hidden = 0;
    push_children(pending, tree->nodes->pdata[0], least, &hidden);
    while (pending->len > 0) {
        const PmNode *node = g_ptr_array_steal_index(pending, pending->len - 1);
        double total = node->value[PM_SIDE_A];
        double self = total - push_children(pending, node, least, &hidden);
        write_share(out, profile, total / profile->value);
        if (!inverted)
            write_share(out, profile, MAX(self, 0) / profile->value);
        g_string_append_printf(out, "%*s", (int)MIN(node->depth, MAX_INDENT), "");
        if (node->depth > MAX_INDENT)
            g_string_append_printf(out, "(%u) ", node->depth);
        pm_text_append_line(out, node->name);
    }
    if (hidden > 0)
        g_string_append_printf(out, "%u branch%s of less than %g%% not shown\n", hidden,
                               hidden == 1 ? "" : "es", 100 * LEAST_BRANCH);
}

static int compare_heaviest_first(const void *left, const void *right)
{
    return compare_lightest_first(right, left);
}

void pm_profile_write_groups(GString *out, const PmProfile *profile, PmGrouping grouping, guint top)
{
    g_autofree char *heading =
        g_strdup_printf("%s, and its largest function (--tree has all)", grouping);
    write_heading(out, profile, "share", NULL, heading);
    g_autoptr(PmTree) tree = pm_tree_build(profile, NULL, TRUE);
    g_autoptr(GPtrArray) groups = g_ptr_array_sized_new(1);
    push_children(groups, tree->nodes->pdata[0], 0, &(guint){0});
    g_ptr_array_sort(groups, compare_heaviest_first);
    for (guint i = 0; i < MIN(groups->len, top); i++) {
        const PmNode *group = groups->pdata[i], *largest = group->first_child;
        for (const PmNode *leaf = largest; leaf; leaf = leaf->next_sibling)
            largest = compare_lightest_first(&leaf, &largest) > 0 ? leaf : largest;
        write_share(out, profile, group->value[PM_SIDE_A] / profile->value);
        pm_text_append_inert(g_string_append_c(out, ' '), group->name);
        if (largest) {
            g_string_append_printf(out, ": %.0f%% in ",
                                   100 * largest->value[PM_SIDE_A] / group->value[PM_SIDE_A]);
            pm_text_append_inert(out, largest->name);
        }
        g_string_append_c(out, '\n');
    }
    if (groups->len > top)
        g_string_append_printf(out, "and %u more (--top)\n", groups->len - top);
}

void pm_summaries_write_text(GString *out, const GArray *summaries)
{
    gboolean has_dumps = FALSE;
    for (guint i = 0; i < summaries->len; i++)
        has_dumps |= g_array_index(summaries, PmExperimentSummary, i).dumps > 0;
    if (summaries->len == 0)
        g_string_append(out, PM_NO_EXPERIMENTS "\n");
    else
        g_string_append_printf(out, "%10s %s%6s  %-20s  %-20s  %s\n", "samples",
                               has_dumps ? "heap dumps " : "", "hosts", "first", "last",
                               "experiment");
    for (guint i = 0; i < summaries->len; i++) {
        const PmExperimentSummary *summary = &g_array_index(summaries, PmExperimentSummary, i);
        g_string_append_printf(out, "%10ld ", summary->samples);
        if (has_dumps)
            g_string_append_printf(out, "%10ld ", summary->dumps);
        g_string_append_printf(out, "%6ld  %s  %s  ", summary->hosts,
                               pm_time_text(summary->first_us, FALSE).text,
                               pm_time_text(summary->last_us, FALSE).text);
        pm_text_append_line(out, summary->id);
    }
}
