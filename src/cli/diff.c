#include "base/error.h"
#include "base/log.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "cli/values.h"
#include "diff/narrow.h"
#include "diff/type_growth.h"
#include "render/text/type_growth.h"

#include <math.h>

typedef struct {
    PmSources sources;
    PmNormalization normalization;
    double requests[PM_SIDES];
    double fail_above; /* a fraction; NaN if it was not given */
    guint top;
    gboolean inverted;
    char *focus, **ignored;
    PmOutput output;
} Settings;

static gboolean parse_normalization(const char *text, void *field, GError **error)
{
    return pm_parse_choice(text, pm_normalization_names, PM_NORMALIZE_COUNT, field, error);
}

static gboolean parse_requests(const char *text, void *field, GError **error)
{
    g_auto(GStrv) counts = g_strsplit(text, ",", -1);
    gboolean is_valid = g_strv_length(counts) == PM_SIDES;
    for (int side = 0; is_valid && side < PM_SIDES; side++) {
        char *rest;
        double count = ((double *)field)[side] = g_ascii_strtod(g_strstrip(counts[side]), &rest);
        is_valid = !*rest && count >= 1 && count <= PM_MAX_USAGE;
    }
    return is_valid ||
           pm_fail(error, PM_ERROR_USAGE, "'%s' is not two counts such as 120400,118900", text);
}

#define AT(field) offsetof(Settings, field)

static const PmOption options[] = {
    {"normalize", "HOW", parse_normalization, AT(normalization),
     "auto (the default): request, else run, else stable; capture for heaps. request, run: CPU "
     "time for one. "
     "stable: scaled by the code that did not change. share: of each side's time. "
     "capture: cores, threads in a capture, or bytes in a process"},
    {"requests", "A,B", parse_requests, AT(requests),
     "How many requests each side served in the time that it covers"},
    {"fail-above", "PERCENT", pm_parse_threshold, AT(fail_above),
     "Exit 3 if the total or a function grew significantly, or a type grew, by more than this "
     "percentage of all "
     "the time or bytes"},
    {"top", "N", pm_parse_count, AT(top), "Show this many functions or types in text (default 20)"},
    {"focus", "FUNCTION", pm_parse_text, AT(focus),
     "Compare only this function and what it calls; a part of its name will do"},
    {"ignore", "FUNCTION", pm_parse_texts, AT(ignored),
     "Leave out the stacks that hold this function, such as an idle pool's; may be repeated"},
    {"inverted", NULL, pm_parse_switch, AT(inverted), "Draw from the leaves to their callers"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-diff",
    .usage = "A B",
    .intro = "Examples:\n"
             "  pmprof-diff A B\n"
             "  pmprof-diff A B --server http://127.0.0.1:4680 -o diff.html\n"
             "  pmprof-diff experiment=B,host=web1 experiment=B,host=web3 --type wall\n"
             "  pmprof-diff since=2h,until=1h since=1h\n"
             "  pmprof-diff A B --type heap\n"
             "  pmprof-diff old.json new.json --fail-above 2\n"
             "  pmprof-diff old.db new.db --allocations leaked   # from pmprof-heap trace\n"
             "  pmprof-diff types1.json types2.json   # from pmprof-heap types -o FILE.json\n\n"
             "Says what B cost next to A, and in which functions. Each is an experiment ID,\n"
             "a selector or a file. Formats: text, json, svg, html.",
    .groups =
        (const PmOptionGroup[]){{"Sources:", pm_source_options, AT(sources)},
                                {"Access to a collector:", pm_access_options, AT(sources.access)},
                                {"For heap traces:", pm_trace_options, AT(sources.trace)},
                                {"Result:", pm_output_options, AT(output)},
                                {NULL, options, 0},
                                {0}},
};

static gboolean write_result(const Settings *settings, const PmDiff *diff, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *title =
        g_strdup_printf("%s against %s", diff->source[PM_SIDE_B], diff->source[PM_SIDE_A]);
    PmPicture picture = {title, .diff = diff, .inverted = settings->inverted};
    pm_format_write_diff(out, settings->output.format, &picture, settings->top);
    return pm_output_write(&settings->output, out, error);
}

/* When one function gets faster, the shares of all others grow, which is no regression. */
static gboolean may_have_regression(const PmDiff *diff)
{
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        if (function->is_cause && pm_change_delta(&function->total) > 0)
            return TRUE;
    }
    return diff->normalization != PM_NORMALIZE_SHARE;
}

static gboolean total_crosses_threshold(const PmChange *total, const char *what, double threshold)
{
    gboolean crosses = total->significant && pm_change_growth(total) > threshold;
    if (crosses)
        pm_log("%s grew by %.3g%%, which is more than --fail-above %g", what,
               100 * pm_change_growth(total), 100 * threshold);
    return crosses;
}

/* Cores alone are not judged, unless they are the unit: more of them may be more traffic. */
static gboolean crosses_threshold(const PmDiff *diff, double threshold)
{
    gboolean is_whole = !diff->hides_stacks;
    if (is_whole && pm_diff_has_cost(diff) &&
        total_crosses_threshold(&diff->cost.change,
                                diff->cost_basis == PM_NORMALIZE_REQUEST
                                    ? "the CPU time for a request"
                                    : "the CPU time for a run",
                                threshold))
        return TRUE;
    double all = diff->total.value[PM_SIDE_A];
    gboolean has_regression = may_have_regression(diff);
    for (guint i = 0; has_regression && i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        double growth = pm_change_delta(&function->total) / all;
        if (function->total.significant && all == 0 && !isnan(threshold)) {
            pm_log("%s grew from nothing, which is more than --fail-above %g", function->name,
                   100 * threshold);
            return TRUE;
        }
        if (function->total.significant && growth > threshold) {
            pm_log("%s grew by %.3g%% of the %s, which is more than --fail-above %g",
                   function->name, 100 * growth, pm_profile_quantity(diff->profile[PM_SIDE_A]),
                   100 * threshold);
            return TRUE;
        }
    }
    return is_whole && total_crosses_threshold(&diff->total, "the total", threshold);
}

/* A threshold of 0 asks for any growth that the data can show. */
static void warn_if_underpowered(const PmDiff *diff, double threshold)
{
    double least = diff->detectable / diff->total.value[PM_SIDE_A];
    if (!isnan(threshold) && diff->total.value[PM_SIDE_A] > 0 &&
        (isnan(least) || (threshold > 0 && least > threshold)))
        pm_log("warning: --fail-above %g passes, but this little data could miss such a growth.\n"
               "Fix: take more samples on each side.",
               100 * threshold);
}

static gboolean type_crosses_threshold(const json_t *growth, double threshold)
{
    const json_t *first = json_array_get(json_object_get(growth, "types"), 0);
    double share = (double)pm_growth_figure(first, "delta", "bytes") /
                   (double)MAX(pm_growth_figure(growth, "a", "bytes"), 1);
    if (share > threshold)
        pm_log("%s grew by %.4g%% of A's heap, which is more than --fail-above %g",
               pm_json_text(first, "name"), 100 * share, 100 * threshold);
    return share > threshold;
}

static gboolean check_for_types(const PmCommandLine *line, const Settings *settings, GError **error)
{
    gboolean is_heap = settings->sources.query.type == PM_TYPE_HEAP;
    const char *conflict = pm_command_line_any(
        line, (const char *[]){"normalize", "requests", "inverted", "focus", "ignore", "since",
                               "until", is_heap ? NULL : "type", NULL});
    if (conflict)
        return pm_fail(error, PM_ERROR_USAGE,
                       "--%s does not apply to results of 'pmprof-heap types'", conflict);
    return PM_FORMAT_BIT(settings->output.format) & PM_PLAIN_FORMATS ||
           pm_fail(error, PM_ERROR_USAGE,
                   "results of 'pmprof-heap types' have no stacks to draw; choose text or json");
}

static gboolean compare_types(const Settings *settings, char **names, const PmSides *sides,
                              int *status, GError **error)
{
    g_autoptr(json_t) growth = pm_type_growth(names, sides->types, error);
    if (!growth)
        return FALSE;
    g_autoptr(GString) out = g_string_new(NULL);
    if (settings->output.format == PM_FORMAT_JSON)
        pm_json_append_pretty(out, growth);
    else
        pm_type_growth_write_text(out, growth, settings->top);
    if (!pm_output_write(&settings->output, out, error))
        return FALSE;
    *status = type_crosses_threshold(growth, settings->fail_above) ? PM_EXIT_THRESHOLD : 0;
    return TRUE;
}

static gboolean compare(const PmCommandLine *line, Settings *settings, int *status, GError **error)
{
    char **names = line->arguments;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_auto(PmSides) sides = {0};
    if (!pm_sources_load_sides(&settings->sources, names, pool, &sides, error))
        return FALSE;
    if (sides.types[PM_SIDE_A])
        return check_for_types(line, settings, error) &&
               compare_types(settings, names, &sides, status, error);
    g_auto(PmDiff) diff = {{names[0], names[1]},
                           {sides.profile[0], sides.profile[1]},
                           settings->normalization,
                           {settings->requests[0], settings->requests[1]}};
    if (!pm_diff_narrow(&diff, sides.profile, settings->focus, settings->ignored, pool, error) ||
        !pm_diff_compute(&diff, error))
        return FALSE;
    for (guint i = 0; i < diff.warnings->len; i++)
        pm_log("warning: %s", (char *)diff.warnings->pdata[i]);
    if (!write_result(settings, &diff, error))
        return FALSE;
    *status = crosses_threshold(&diff, settings->fail_above) ? PM_EXIT_THRESHOLD : 0;
    if (*status == 0)
        warn_if_underpowered(&diff, settings->fail_above);
    return TRUE;
}

static gboolean run(const PmCommandLine *line, Settings *settings, int *status, GError **error)
{
    if (line->argument_count != PM_SIDES)
        return pm_fail(error, PM_ERROR_USAGE, "give two experiments to compare, such as A B");
    if (g_str_equal(line->arguments[0], "-") && g_str_equal(line->arguments[1], "-"))
        return pm_fail(error, PM_ERROR_USAGE, "only one side can come from standard input");
    settings->sources.query.is_type_open = !pm_command_line_has(line, "type");
    return pm_command_line_apply(line, settings, error) && pm_trace_options_check(line, error) &&
           pm_output_prepare(&settings->output, PM_DIFF_FORMATS, error) &&
           compare(line, settings, status, error);
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    Settings settings = {.sources.query = {PM_TYPE_CPU, .with_sample_clusters = TRUE,
                                           .aggregates = PM_AGGREGATES_LEAN, .ignores_lines = TRUE},
                         .normalization = PM_NORMALIZE_AUTO,
                         .fail_above = NAN,
                         .top = PM_USUAL_DIFF_TOP};
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!run(&line, &settings, &status, &error))
        status = pm_exit_status_of(error);
    pm_sources_deinit(&settings.sources);
    g_free(settings.focus);
    g_strfreev(settings.ignored);
    g_free(settings.output.path);
    return status;
}
