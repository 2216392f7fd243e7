#include "render/heap_timeline_report.h"

#include "base/text.h"
#include "base/units.h"
#include "render/chart.h"
#include "render/text/stack.h"

#include <math.h>
#include <string.h>

enum { CHARTED_STACKS = 6, NAMED_FRAMES = 3 };

static const char *fate_title(const PmLedger *ledger, PmFate fate)
{
    const char *held = ledger->has_exit    ? "Still held at exit"
                       : ledger->dumps > 1 ? "Still held at the last dump"
                                           : "Held";
    return (const char *[]){"Steadily growing", held, "Temporary"}[fate];
}

static char *describe(const PmLedger *ledger)
{
    const PmPoint *moments = (const PmPoint *)ledger->moments->data;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s live%s", pm_bytes_text(moments[ledger->moments->len - 1].value).text,
                    ledger->has_exit ? " at exit" : "");
    if (ledger->min_age > 0)
        g_string_append_printf(text, " and at least %s old",
                               pm_duration_text(ledger->min_age).text);
    if (ledger->dumps > 1)
        g_string_append_printf(text, ", %s at the peak, from %u dumps over %s",
                               pm_bytes_text(moments[pm_ledger_peak(ledger)].value).text,
                               ledger->dumps, pm_duration_text(pm_ledger_span(ledger)).text);
    if (ledger->sample_bytes == 1)
        g_string_append(text, "\nEvery allocation was seen");
    else
        g_string_append_printf(text, "\nEstimated from one sample in %s allocated",
                               pm_bytes_text((double)ledger->sample_bytes).text);
    if (ledger->dumps > 1 && ledger->dumps <= PM_LEAST_GROWTH_POINTS)
        g_string_append(text, "; too few dumps to tell growth");
    return g_string_free(text, FALSE);
}

/* The standard libraries' containers and wrappers say how it was allocated, and not what for. */
static gboolean is_plumbing(const PmFrame *frame)
{
    static const char *const prefixes[] = {
        "std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::"};
    const char *name = frame->function + (*frame->function == '<');
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return TRUE;
    return strstr(name, " as alloc::") || strstr(name, " as core::alloc::");
}

static char *name_of(const PmStack *stack)
{
    guint first = 0;
    while (first + 1 < stack->depth && is_plumbing(stack->frames[first]))
        first++;
    GString *name = g_string_new(stack->depth > 0 ? NULL : PM_INCOMPLETE);
    for (guint i = first; i < MIN(stack->depth, first + NAMED_FRAMES); i++) {
        const PmFrame *frame = stack->frames[i];
        g_string_append_printf(name, "%s%s", i > first ? " < " : "", frame->function);
        if (i == first && frame->line > 0)
            g_string_append_printf(name, ":%d", frame->line);
        if (g_str_equal(frame->function, "main"))
            break;
    }
    return g_string_free(name, FALSE);
}

/* Takes the account's bytes off `rest`, unless that is NULL. */
static void chart_account(PmChart *chart, const PmLedger *ledger, const PmAccount *account,
                          GArray *rest)
{
    PmHolding levels[PM_MAX_MOMENTS];
    pm_account_levels(account, levels);
    g_autoptr(GArray) points = g_array_copy(ledger->moments);
    for (guint i = 0; i < points->len; i++) {
        g_array_index(points, PmPoint, i).value = levels[i].bytes;
        if (rest)
            g_array_index(rest, PmPoint, i).value =
                fmax(g_array_index(rest, PmPoint, i).value - levels[i].bytes, 0);
    }
    g_autofree char *name = name_of(account->stack);
    pm_series_note_growth(pm_chart_add(chart, name, points),
                          &(PmGrowth){account->fate == PM_FATE_GROWING, account->per_hour});
}

static int compare_peaks(const void *left, const void *right)
{
    const PmAccount *a = *(PmAccount *const *)left, *b = *(PmAccount *const *)right;
    return PM_COMPARE(b->peak, a->peak);
}

/* The stacks that matter most, on top of each other, and the rest as one. */
static PmChart *chart_all(const PmLedger *ledger)
{
    PmChart *chart = pm_chart_create("Live bytes by allocation stack", NULL, TRUE);
    g_autoptr(GPtrArray) accounts = g_ptr_array_new();
    for (guint i = 0; i < ledger->accounts->len; i++)
        if (((const PmAccount *)ledger->accounts->pdata[i])->peak > 0)
            g_ptr_array_add(accounts, ledger->accounts->pdata[i]);
    g_ptr_array_sort(accounts, compare_peaks);
    g_autoptr(GArray) rest = g_array_copy(ledger->moments);
    for (guint i = 0; i < MIN(accounts->len, CHARTED_STACKS); i++)
        chart_account(chart, ledger, accounts->pdata[i], rest);
    if (accounts->len > CHARTED_STACKS) {
        guint others = accounts->len - CHARTED_STACKS;
        g_autofree char *name = g_strdup_printf("%u other stack%s", others, pm_plural(others));
        pm_chart_add(chart, name, rest);
    }
    return chart;
}

static void write_account(GString *out, const PmLedger *ledger, const PmAccount *account)
{
    guint64 objects = (guint64)fmax(round(account->last.objects), 1);
    g_string_append_c(out, '\n');
    if (account->last.bytes > 0)
        g_string_append_printf(out, "%s in %lu object%s", pm_bytes_text(account->last.bytes).text,
                               objects, pm_plural(objects));
    else
        g_string_append(out, account->fate == PM_FATE_GROWING ? "Freed in the end" : "All freed");
    if (account->peak > account->last.bytes)
        g_string_append_printf(out, ", %s at its peak", pm_bytes_text(account->peak).text);
    if (account->allocated > account->peak && ledger->min_age == 0)
        g_string_append_printf(out, ", %s allocated in all",
                               pm_bytes_text(account->allocated).text);
    if (account->fate == PM_FATE_GROWING)
        g_string_append_printf(out, "; %s more an hour", pm_bytes_text(account->per_hour).text);
    g_string_append_c(out, '\n');
    pm_stack_write_text(out, account->stack);
}

/* The accounts of one fate are next to each other. */
typedef struct {
    const PmAccount *const *accounts;
    guint count;
} Group;

static Group group_of(const PmLedger *ledger, PmFate fate)
{
    Group group = {0};
    for (guint i = 0; i < ledger->accounts->len; i++)
        if (((const PmAccount *)ledger->accounts->pdata[i])->fate == fate && group.count++ == 0)
            group.accounts = (const PmAccount *const *)ledger->accounts->pdata + i;
    return group;
}

static char *title_of(const PmLedger *ledger)
{
    return ledger->pid > 0 ? g_strdup_printf("%s (%d)", ledger->program, ledger->pid)
                           : g_strdup(ledger->program);
}

/* Each fate gets its share of `top`, and what the ones before it have left. */
static void write_groups(GString *out, const PmLedger *ledger, guint top)
{
    Group groups[PM_FATE_COUNT];
    guint to_come = 0;
    for (PmFate fate = 0; fate < PM_FATE_COUNT; fate++) {
        groups[fate] = group_of(ledger, fate);
        to_come += groups[fate].count > 0;
    }
    for (PmFate fate = 0; fate < PM_FATE_COUNT; fate++) {
        Group group = groups[fate];
        if (group.count == 0)
            continue;
        guint shown = MIN(group.count, top / to_come + (top % to_come != 0));
        top -= shown;
        to_come--;
        g_string_append_printf(out, "\n== %s: %u stack%s ==\n", fate_title(ledger, fate),
                               group.count, pm_plural(group.count));
        for (guint i = 0; i < shown; i++)
            write_account(out, ledger, group.accounts[i]);
        if (shown < group.count)
            g_string_append_printf(out, "\nand %u more (--top)\n", group.count - shown);
    }
}

void pm_ledger_write_text(GString *out, const PmLedger *ledger, guint top)
{
    g_autofree char *title = title_of(ledger);
    g_autofree char *summary = describe(ledger);
    pm_text_append_inert(out, title);
    g_string_append_printf(out, "\n%s\n", summary);
    g_autoptr(PmChart) chart = chart_all(ledger);
    if (ledger->dumps > 1 && chart->series->len > 0)
        pm_chart_write_text(g_string_append_c(out, '\n'), chart);
    write_groups(out, ledger, top);
}

void pm_ledger_write_html(GString *out, const PmLedger *ledger)
{
    g_autoptr(GPtrArray) charts = g_ptr_array_new_with_free_func((GDestroyNotify)pm_chart_destroy);
    g_ptr_array_add(charts, chart_all(ledger));
    for (PmFate fate = 0; fate < PM_FATE_COUNT; fate++) {
        Group group = group_of(ledger, fate);
        guint shown = MIN(group.count, CHARTED_STACKS);
        if (shown == 0)
            continue;
        g_autofree char *subtitle =
            g_strdup_printf("%u of %u stack%s", shown, group.count, pm_plural(group.count));
        PmChart *chart = pm_chart_create(fate_title(ledger, fate), subtitle, FALSE);
        g_ptr_array_add(charts, chart);
        for (guint i = 0; i < shown; i++)
            chart_account(chart, ledger, group.accounts[i], NULL);
    }
    g_autofree char *title = title_of(ledger);
    g_autofree char *summary = describe(ledger);
    pm_charts_write_html(
        out, &(PmChartPage){title, summary,
                            "Text and JSON have the whole stacks, and SVG a flame graph.",
                            (PmChart *const *)charts->pdata, charts->len});
}
