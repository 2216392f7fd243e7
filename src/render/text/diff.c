#include "render/text/diff.h"

#include "base/text.h"
#include "base/units.h"
#include "render/text/verdict.h"

#include <math.h>

static void write_side(GString *out, const PmDiff *diff, int side)
{
    g_autofree char *source = pm_text_inert(diff->source[side]);
    g_autofree char *basis = pm_profile_describe(diff->profile[side]);
    g_string_append_printf(out, "%c = %s: %s\n", "AB"[side], source, basis);
}

static void write_bytes(GString *out, const PmChange *change, gboolean has_margin)
{
    g_string_append_printf(out, "%10s %10s %11s %10s %c ",
                           pm_bytes_text(change->value[PM_SIDE_A]).text,
                           pm_bytes_text(change->value[PM_SIDE_B]).text,
                           pm_bytes_change_text(pm_change_delta(change), "+").text,
                           has_margin ? pm_bytes_text(pm_change_margin(change)).text : "?",
                           change->significant ? '*' : ' ');
}

static int decimals_of(const PmDiff *diff, double scale)
{
    const double fine = 0.01;
    double all = fmax(diff->total.value[PM_SIDE_A], diff->total.value[PM_SIDE_B]);
    if (diff->normalization == diff->cost_basis)
        return (int)CLAMP(2 - floor(log10(all * scale)), 0, 2) + (diff->detectable < fine * all);
    return (pm_diff_values(diff) == PM_VALUES_SHARES ? 1 : 2) + (diff->detectable < fine);
}

static void write_change(GString *out, const PmDiff *diff, const PmChange *change)
{
    if (pm_diff_values(diff) == PM_VALUES_BYTES) {
        write_bytes(out, change, TRUE);
        return;
    }
    gboolean is_share = pm_diff_values(diff) == PM_VALUES_SHARES;
    double scale = pm_diff_unit(pm_diff_values(diff), &diff->total).scale;
    int decimals = decimals_of(diff, scale);
    double steps = pow(10, decimals);
    for (int side = 0; side < PM_SIDES; side++)
        g_string_append_printf(out, is_share ? "%6.*f%% " : "%7.*f ", decimals,
                               scale * change->value[side]);
    /* Adding zero turns -0.0 into 0.0. */
    double delta = round(steps * scale * pm_change_delta(change)) / steps + 0.0;
    g_string_append_printf(out, "%+7.*f %6.*f %c ", decimals, delta, decimals,
                           scale * pm_change_margin(change), change->significant ? '*' : ' ');
}

static void write_functions(GString *out, const PmDiff *diff, guint top)
{
    if (diff->normalization == diff->cost_basis)
        g_string_append_printf(
            out, "\nIn%s of CPU a %s:", pm_diff_unit(pm_diff_values(diff), &diff->total).value,
            pm_normalization_names[diff->cost_basis]);
    g_string_append_printf(out,
                           pm_diff_values(diff) == PM_VALUES_BYTES
                               ? "\n%10s %10s %11s %10s   %10s %10s %11s %10s   %s\n"
                               : "\n%7s %7s %7s %6s   %7s %7s %7s %6s   %s\n",
                           "total A", "total B", "change", "+/-", "self A", "self B", "change",
                           "+/-", "function");
    guint count = diff->functions->len;
    while (count > 0 && ((const PmFunctionChange *)diff->functions->pdata[count - 1])->is_shared)
        count--;
    for (guint i = 0; i < MIN(count, top); i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        write_change(out, diff, &function->total);
        write_change(out, diff, &function->self);
        pm_text_append_line(out, function->name);
    }
    if (count > top)
        g_string_append_printf(out, "and %u more (--top)\n", count - top);
}

static void write_heap(GString *out, const PmDiff *diff)
{
    gboolean has_heading = FALSE;
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT && !diff->share_processes; i++) {
        const PmChange *change = &diff->heap[i];
        double delta = pm_change_delta(change);
        if (!pm_diff_shows_figure(i) || isnan(delta))
            continue;
        if (!has_heading)
            g_string_append_printf(out, "\n%10s %10s %11s %10s   %s\n", "A", "B", "change", "+/-",
                                   "memory of a process");
        has_heading = TRUE;
        write_bytes(out, change, change->is_tested);
        g_string_append_printf(out, "%s\n", pm_heap_figure_title(i));
    }
}

void pm_diff_write_text(GString *out, const PmDiff *diff, guint top)
{
    g_autofree char *verdict = pm_diff_verdict(diff);
    g_string_append_printf(out, "%s\n\n", verdict);
    write_side(out, diff, PM_SIDE_A);
    write_side(out, diff, PM_SIDE_B);
    write_functions(out, diff, top);
    write_heap(out, diff);
    g_string_append(out, "\n+/- is the 95% interval. * is significant, with false discoveries "
                         "held to 5%.\n");
    pm_text_append_wrapped(out, pm_diff_legend(diff));
    for (guint i = 0; i < diff->notes->len; i++)
        pm_text_append_wrapped(out, diff->notes->pdata[i]);
}
