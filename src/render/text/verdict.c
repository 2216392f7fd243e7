#include "render/text/verdict.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

/* What follows a change, and what follows a value. A number of bytes brings its own unit. */
static const char *const step_units[] = {" points", " threads", ""};
static const char *const value_units[] = {"%", "", ""};

PmQuantity pm_bytes_change_text(double bytes, const char *plus)
{
    PmQuantity result;
    g_snprintf(result.text, sizeof result.text, "%s%s", bytes <= -0.5 ? "-" : plus,
               pm_bytes_text(bytes).text);
    return result;
}

/* With a decimal and two digits at least, so that a small change is not shown as none. */
static PmQuantity number(const PmDiff *diff, double value)
{
    if (pm_diff_values(diff) == PM_VALUES_BYTES)
        return pm_bytes_change_text(value, "");
    PmQuantity result;
    value *= pm_diff_values(diff) == PM_VALUES_SHARES ? 100 : 1;
    int decimals = value == 0 ? 0 : (int)CLAMP(1 - floor(log10(fabs(value))), 1, 6);
    g_snprintf(result.text, sizeof result.text, "%.*f", decimals, value);
    return result;
}

static void describe_cause(GString *out, const PmDiff *diff, const PmFunctionChange *function)
{
    const PmChange *change = pm_function_change(function);
    double delta = pm_change_delta(change), margin = pm_change_margin(change);
    pm_text_append_inert(out, function->name);
    const char *sign = value_units[pm_diff_values(diff)];
    g_string_append_printf(
        out, "%s %s by %s%s, from %s%s to %s%s (95%% interval %s to %s).",
        change == &function->self ? " itself" : "", delta > 0 ? "grew" : "shrank",
        number(diff, fabs(delta)).text, step_units[pm_diff_values(diff)],
        number(diff, change->value[PM_SIDE_A]).text, sign,
        number(diff, change->value[PM_SIDE_B]).text, sign, number(diff, fabs(delta) - margin).text,
        number(diff, fabs(delta) + margin).text);
}

static void describe_silence(GString *out, const PmDiff *diff)
{
    g_string_append(out, "No function's change is distinguishable from noise. ");
    if (isnan(diff->detectable) ||
        (pm_diff_values(diff) == PM_VALUES_SHARES && diff->detectable >= 1))
        g_string_append(out, "This little data could not have shown a change of any size.");
    else
        g_string_append_printf(
            out, "This much data would most likely have shown a change of %s%s or more.",
            number(diff, diff->detectable).text, step_units[pm_diff_values(diff)]);
}

char *pm_diff_verdict(const PmDiff *diff)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        if (function->is_cause)
            describe_cause(g_string_append(out, out->len > 0 ? "\n" : ""), diff, function);
    }
    if (out->len == 0)
        describe_silence(out, diff);
    return g_string_free(out, FALSE);
}

const char *pm_diff_legend(const PmDiff *diff)
{
    static const char *const legends[PM_NORMALIZE_COUNT] = {
        "Values are shares of each side's time, so when one function grows, the others shrink. "
        "--normalize stable corrects for that.",
        "Values are shares of A's time, with B scaled so that the code that did not change is "
        "equal.",
        "Values are threads in a capture, on average.",
    };
    static const char *const heap_legends[PM_NORMALIZE_COUNT] = {
        "Values are shares of each side's live bytes, so when one function grows, the others "
        "shrink.",
        "Values are shares of A's live bytes, with B scaled so that the code that did not change "
        "is equal.",
        "Values are live bytes in a process, on average over its dumps and then over processes.",
    };
    return (pm_diff_is_heap(diff) ? heap_legends : legends)[diff->normalization];
}

gboolean pm_diff_shows_figure(PmHeapFigure figure)
{
    return figure == PM_HEAP_RSS || figure == PM_HEAP_ANONYMOUS || figure == PM_HEAP_SYSTEM ||
           figure == PM_HEAP_IN_USE || figure == PM_HEAP_MANAGED || figure == PM_HEAP_GEN2 ||
           figure == PM_HEAP_LARGE;
}
