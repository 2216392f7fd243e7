#include "render/text/verdict.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B };

PmQuantity pm_bytes_change_text(double bytes, const char *plus)
{
    PmQuantity result;
    g_snprintf(result.text, sizeof result.text, "%s%s", bytes <= -0.5 ? "-" : plus,
               pm_bytes_text(bytes).text);
    return result;
}

PmDiffUnit pm_diff_unit(PmValues values, const PmChange *total)
{
    static const PmDiffUnit plain[] = {{100, "%", " points"}, {1, "", " threads"}, {1, "", ""}};
    static const PmDiffUnit times[] = {
        {1, " s", " s"}, {1e3, " ms", " ms"}, {1e6, " us", " us"}, {1e9, " ns", " ns"}};
    const double least = 5;
    if (values < G_N_ELEMENTS(plain))
        return plain[values];
    gsize at = 0;
    while (at + 1 < G_N_ELEMENTS(times) &&
           fmax(total->value[A], total->value[B]) * times[at].scale < least)
        at++;
    return times[at];
}

/* With two digits at least, so that a small change is not shown as none. */
static PmQuantity number(PmValues values, PmDiffUnit unit, double value)
{
    if (values == PM_VALUES_BYTES)
        return pm_bytes_change_text(value, "");
    PmQuantity result;
    value *= unit.scale;
    int least = values > PM_VALUES_BYTES && fabs(value) >= 100 ? 0 : 1;
    int decimals = value == 0 ? 0 : (int)CLAMP(1 - floor(log10(fabs(value))), least, 6);
    g_snprintf(result.text, sizeof result.text, "%.*f", decimals, value);
    return result;
}

static PmQuantity in_unit(const PmDiff *diff, double value)
{
    return number(pm_diff_values(diff), pm_diff_unit(pm_diff_values(diff), &diff->total), value);
}

/* With a decimal only where the interval is that narrow. */
static PmQuantity percent(const PmChange *change, double delta, const char *plus)
{
    double margin = 100 * pm_change_margin(change) / change->value[A];
    int decimals = margin < 0.1 ? 2 : margin < 1.5 ? 1 : 0;
    double steps = pow(10, decimals),
           value = round(steps * 100 * delta / change->value[A]) / steps + 0.0;
    PmQuantity result;
    g_snprintf(result.text, sizeof result.text, "%s%.*f", value > 0 ? plus : "", decimals, value);
    return result;
}

/* `values` is both sides' in words. */
static void describe_total(GString *out, const PmChange *change, const char *verb, const char *each,
                           const char *values)
{
    double delta = pm_change_delta(change), margin = pm_change_margin(change);
    if (change->significant)
        g_string_append_printf(out, "B %s %s%% %s CPU%s (%s; 95%% interval %s to %s%%).", verb,
                               percent(change, fabs(delta), "").text, delta > 0 ? "more" : "less",
                               each, values, percent(change, fabs(delta) - margin, "").text,
                               percent(change, fabs(delta) + margin, "").text);
    else
        g_string_append_printf(
            out, "The change in CPU%s is within noise (%s; 95%% interval %s to %s%%).", each,
            values, percent(change, delta - margin, "+").text,
            percent(change, delta + margin, "+").text);
}

static void describe_cost(GString *out, const PmDiff *diff)
{
    const PmChange *cost = &diff->cost.change;
    PmValues values = pm_values_of_cost(diff->cost_basis);
    PmDiffUnit unit = pm_diff_unit(values, cost);
    g_autofree char *both = g_strdup_printf("%s to %s%s", number(values, unit, cost->value[A]).text,
                                            number(values, unit, cost->value[B]).text, unit.value);
    describe_total(out, cost, "costs",
                   diff->cost_basis == PM_NORMALIZE_REQUEST ? " a request" : " a run", both);
}

static void describe_cores(GString *out, const PmDiff *diff)
{
    const PmChange *cores = &diff->cores.change;
    int decimals = (int)CLAMP(1 - floor(log10(fmin(cores->value[A], cores->value[B]))), 2, 6);
    g_autofree char *both =
        g_strdup_printf("%.*f to %.*f cores", decimals, cores->value[A], decimals, cores->value[B]);
    describe_total(out, cores, "uses", "", both);
    g_string_append(out, cores->significant ? " With no request counts, that may be traffic."
                                            : " There are no request counts to divide by.");
}

static void describe_size(GString *out, const PmChange *change, PmValues values, PmDiffUnit unit)
{
    double delta = pm_change_delta(change);
    g_string_append_printf(out, "%s by %s%s, from %s%s to %s%s", delta > 0 ? "grew" : "shrank",
                           number(values, unit, fabs(delta)).text, unit.step,
                           number(values, unit, change->value[A]).text, unit.value,
                           number(values, unit, change->value[B]).text, unit.value);
}

static void describe_interval(GString *out, const PmChange *change, PmValues values,
                              PmDiffUnit unit)
{
    double size = fabs(pm_change_delta(change)), margin = pm_change_margin(change);
    /* A function that one side lacks cannot have changed the other way. */
    double least =
        fmin(change->value[A], change->value[B]) == 0 ? fmax(size - margin, 0) : size - margin;
    g_string_append_printf(out, " (95%% interval %s to %s).", number(values, unit, least).text,
                           number(values, unit, size + margin).text);
}

char *pm_change_describe(const PmChange *change, PmValues values, const PmChange *total)
{
    GString *out = g_string_new(NULL);
    describe_size(out, change, values, pm_diff_unit(values, total));
    g_string_append(out, values == PM_VALUES_REQUEST_SECONDS ? " a request"
                         : values == PM_VALUES_RUN_SECONDS   ? " a run"
                                                             : "");
    describe_interval(out, change, values, pm_diff_unit(values, total));
    return g_string_free(out, FALSE);
}

static void describe_cause(GString *out, const PmDiff *diff, const PmFunctionChange *function)
{
    const PmChange *change = pm_function_change(function);
    double delta = pm_change_delta(change), all = pm_change_delta(&diff->total);
    PmDiffUnit unit = pm_diff_unit(pm_diff_values(diff), &diff->total);
    gboolean is_part =
        diff->normalization == diff->cost_basis && diff->total.significant && delta * all > 0;
    pm_text_append_inert(out, function->name);
    g_string_append(out, change == &function->self ? " itself" : "");
    if (is_part && fabs(delta) <= fabs(all))
        g_string_append_printf(out, " accounts for %s of the %s%s", in_unit(diff, fabs(delta)).text,
                               in_unit(diff, fabs(all)).text, unit.step);
    else
        describe_size(g_string_append(out, is_part ? " accounts for all of it: it " : " "), change,
                      pm_diff_values(diff), unit);
    describe_interval(out, change, pm_diff_values(diff), unit);
}

/* One that may hold most of the total's change; or NULL. */
static const PmFunctionChange *likeliest_cause(const PmDiff *diff)
{
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        if (function->total.is_likely &&
            pm_change_delta(&function->total) / pm_change_delta(&diff->total) > 0.5)
            return function;
    }
    return NULL;
}

/* For a total that changed, with no function to blame. */
static void describe_spread(GString *out, const PmDiff *diff, const PmChange *total)
{
    /* What its share would have gained, had a function with a third of the time been the cause. */
    double telling = fabs(pm_change_delta(total)) / fmax(total->value[A], total->value[B]) * 2 / 3;
    gboolean has_shares = diff->design->normalization != PM_NORMALIZE_CAPTURE;
    const char *what = !pm_diff_has_cost(diff)      ? "change"
                       : pm_change_delta(total) > 0 ? "slowdown"
                                                    : "speed-up";
    const PmFunctionChange *likeliest = likeliest_cause(diff);
    if (likeliest) {
        g_string_append(out, "There are too few samples to be sure where. Most likely, ");
        describe_cause(out, diff, likeliest);
    } else if (diff->shares_differ || !has_shares)
        g_string_append(out, "No one function accounts for it.");
    else if (diff->largest_whole_module)
        g_string_append_printf(out, "It may be a uniform %s, or one in code without names.", what);
    else if (diff->detectable_share <= telling)
        g_string_append_printf(
            out, "It is a uniform %s: no function's share of the time has changed.", what);
    else
        g_string_append_printf(
            out, "There are too few samples to tell a uniform %s from one in a single function.",
            what);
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
            in_unit(diff, diff->detectable).text,
            pm_diff_unit(pm_diff_values(diff), &diff->total).step);
}

static GString *new_line(GString *out)
{
    return g_string_append(out, out->len > 0 ? "\n" : "");
}

static gboolean differ_much(double a, double b, double least)
{
    return fabs(b - a) > least && fmax(a, b) > 2 * fmin(a, b);
}

static void describe_waits(GString *out, const PmDiff *diff)
{
    const double least_queued = 0.25, least_throttled = 0.02;
    double queued[PM_SIDES], throttled[PM_SIDES];
    for (int side = 0; side < PM_SIDES; side++) {
        const PmUsage *usage = &diff->profile[side]->usage;
        queued[side] = usage->figure[PM_USAGE_CPU] > 0
                           ? usage->figure[PM_USAGE_QUEUED] / usage->figure[PM_USAGE_CPU]
                           : NAN;
        throttled[side] = pm_usage_rate(usage, PM_USAGE_THROTTLED);
    }
    if (diff->share_processes)
        return;
    if (differ_much(throttled[A], throttled[B], least_throttled))
        g_string_append_printf(new_line(out),
                               "A's cgroup was throttled for %.2f s of each second, and B's for "
                               "%.2f. That is no part of CPU time.",
                               throttled[A], throttled[B]);
    if (differ_much(queued[A], queued[B], least_queued))
        g_string_append_printf(new_line(out),
                               "For each second on a CPU, A was queued for %.2f s, and B for %.2f. "
                               "That is no part of CPU time.",
                               queued[A], queued[B]);
}

guint pm_diff_verdict_opening(const PmDiff *diff)
{
    return pm_diff_has_cost(diff) || pm_diff_has_cores(diff);
}

char *pm_diff_verdict(const PmDiff *diff)
{
    GString *out = g_string_new(NULL);
    const PmChange *total = pm_diff_has_cost(diff) ? &diff->cost.change : &diff->cores.change;
    if (pm_diff_verdict_opening(diff) > 0)
        (pm_diff_has_cost(diff) ? describe_cost : describe_cores)(out, diff);
    gsize opening = out->len;
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        if (function->is_cause)
            describe_cause(new_line(out), diff, function);
    }
    if (out->len == opening && total->significant && !diff->hides_stacks)
        describe_spread(new_line(out), diff, total);
    else if (out->len == opening)
        describe_silence(new_line(out), diff);
    if (diff->largest_whole_module) {
        pm_text_append_inert(g_string_append(new_line(out), "Changes within "),
                             diff->largest_whole_module);
        g_string_append(out, " cannot be told apart, for lack of names.");
    }
    if (diff->filter) {
        pm_text_append_inert(g_string_append(new_line(out), "Only stacks "), diff->filter);
        g_string_append(out, diff->hides_stacks
                                 ? " are compared; totals and shares are of all stacks."
                                 : " are counted.");
    }
    describe_waits(out, diff);
    return g_string_free(out, FALSE);
}

const char *pm_diff_legend(const PmDiff *diff)
{
    static const char *const legends[PM_NORMALIZE_COUNT] = {
        "Values are shares of each side's time, so when one function grows, the others shrink.",
        "Values are shares of A's time, with B scaled so that unchanged code is equal.",
        "Values are threads in a capture, on average.",
        "Values are CPU time for a request.",
        "Values are CPU time for a run.",
    };
    static const char *const heap_legends[PM_NORMALIZE_COUNT] = {
        "Values are shares of each side's live bytes, so when one function grows, the others "
        "shrink.",
        "Values are shares of A's live bytes, with B scaled so that the code that did not change "
        "is equal.",
        "Values are live bytes in a process, on average over its dumps and then over processes.",
    };
    if (diff->profile[A]->caption && pm_diff_values(diff) == PM_VALUES_BYTES)
        return "Values are the bytes of those allocations, in all processes of a run.";
    if (diff->profile[A]->is_allocated)
        return pm_diff_values(diff) == PM_VALUES_BYTES
                   ? "Values are all the bytes that were allocated, freed or not."
                   : "Values are shares of all the bytes that were allocated, freed or not.";
    if (pm_type_is_of_locks(diff->profile[A]->type) && diff->normalization == PM_NORMALIZE_CAPTURE)
        return diff->profile[A]->type == PM_TYPE_LOCK
                   ? "Values are the threads that wait while the function holds a lock, on average."
                   : "Values are the threads that wait for a lock in the function, on average.";
    return (pm_diff_is_heap(diff) ? heap_legends : legends)[diff->normalization];
}

gboolean pm_diff_shows_figure(PmHeapFigure figure)
{
    return figure == PM_HEAP_RSS || figure == PM_HEAP_ANONYMOUS || figure == PM_HEAP_SYSTEM ||
           figure == PM_HEAP_IN_USE || figure == PM_HEAP_MANAGED || figure == PM_HEAP_GEN2 ||
           figure == PM_HEAP_LARGE;
}
