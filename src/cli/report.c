#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/report_time.h"
#include "cli/sources.h"
#include "cli/values.h"
#include "profile/filter.h"
#include "profile/functions.h"
#include "protocol/answers.h"
#include "render/history_report.h"
#include "render/text/lines_report.h"
#include "render/text/profile.h"
#include "render/trace/trace_report.h"
#include "store/trace/trace_file.h"

#include <math.h>

typedef struct {
    PmSources sources;
    gboolean list, memory, timeline, changes, tree, inverted;
    char *focus, **ignored, *lines, **source_dirs;
    double fail_above; /* a fraction; NaN if it was not given */
    gboolean has_crossed;
    guint top;
    PmOutput output;
} Settings;

#define AT(field) offsetof(Settings, field)

static const PmOption options[] = {
    {"list", NULL, pm_parse_switch, AT(list),
     "List the experiments, with samples, hosts and time span"},
    {"memory", NULL, pm_parse_switch, AT(memory),
     "Show each process's memory over time, and flag steady growth"},
    {"timeline", NULL, pm_parse_switch, AT(timeline),
     "Show CPU over time: by experiment, by the label of --group-by, or of the function of "
     "--focus"},
    {"changes", NULL, pm_parse_switch, AT(changes),
     "List each lasting change: when, in which function, and by how much"},
    {"fail-above", "PERCENT", pm_parse_threshold, AT(fail_above),
     "With --changes, exit 3 if a function grew by more than this percentage of all the time"},
    {"lines", "FUNCTION", pm_parse_text, AT(lines),
     "Show this function's lines with their shares, beside its source"},
    {"source-dir", "DIR", pm_parse_texts, AT(source_dirs),
     "Show source from here, where the version that ran is checked out; may be repeated"},
    {"top", "N", pm_parse_count, AT(top),
     "Show this many functions in text (default 40), or processes with --memory (default 20)"},
    {"tree", NULL, pm_parse_switch, AT(tree), "Show the call tree in text"},
    {"focus", "FUNCTION", pm_parse_text, AT(focus),
     "Keep only this function and what it calls; a part of its name will do"},
    {"ignore", "FUNCTION", pm_parse_texts, AT(ignored),
     "Leave out the stacks that hold this function, such as an idle pool's; may be repeated"},
    {"inverted", NULL, pm_parse_switch, AT(inverted), "Go from the leaves to their callers"},
    {"group-by", "WHAT", pm_parse_grouping, AT(sources.query.grouping),
     "Add a root frame: thread, process, experiment, or a label such as service"},
    {0},
};

static gboolean parse_measure(const char *text, void *field, GError **error)
{
    return pm_parse_choice(text, (const char *[]){"bytes", "calls"}, PM_BY_COUNT, field, error);
}

static const PmOption trace_options[] = {
    {"by", "WHAT", parse_measure, AT(sources.trace.selection.by),
     "Rank and draw by bytes (the default) or calls"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-report",
    .usage = "[SOURCE]",
    .intro = "Examples:\n"
             "  pmprof-report --list                    # the experiments\n"
             "  pmprof-report A                         # top functions\n"
             "  pmprof-report A --tree --focus parse --since 2h\n"
             "  pmprof-report experiment=B,host=web3 -o report.html\n"
             "  pmprof-report service=cart --changes    # what got slower, and when\n"
             "  pmprof-report --since 1h --group-by service\n"
             "  pmprof-report B --lines handle_request\n"
             "  pmprof-report --memory --since 7d       # memory over time\n"
             "  pmprof-report A --type heap -o heap.svg # who allocated it\n"
             "  pmprof-report run.db --allocations leaked # from pmprof-heap trace\n"
             "  pmprof-report stacks.txt --format folded\n\n"
             "Shows an experiment, a selector, or all that is stored; or a file of folded\n"
             "stacks, pprof, pmprof's JSON, or backtraces from gdb, pstack or eu-stack.\n"
             "Formats: text, json, folded, svg, html, pprof, speedscope, pt-pmp.",
    .groups =
        (const PmOptionGroup[]){{"Sources:", pm_source_options, AT(sources)},
                                {"Access to a collector:", pm_access_options, AT(sources.access)},
                                {"For a heap trace:", pm_trace_options, AT(sources.trace)},
                                {NULL, trace_options, 0},
                                {"Result:", pm_output_options, AT(output)},
                                {NULL, options, 0},
                                {0}},
};

static gboolean write_list(GString *out, Settings *settings, PmPool *pool, GError **error)
{
    PmReader *reader = pm_sources_reader(&settings->sources, error);
    g_autoptr(GArray) summaries =
        reader ? pm_reader_experiments(reader, &settings->sources.query.range, pool, error) : NULL;
    if (!summaries)
        return FALSE;
    if (settings->output.format == PM_FORMAT_JSON) {
        g_autoptr(json_t) document = pm_summaries_encode(summaries);
        pm_json_append_pretty(out, document);
    } else {
        pm_summaries_write_text(out, summaries);
    }
    return TRUE;
}

static gboolean narrow(PmProfile *profile, const Settings *settings, GString *title, PmPool *pool,
                       GError **error)
{
    g_auto(PmFilter) filter = {0};
    if (!pm_filter_init(&filter, &profile, 1, settings->focus, settings->ignored, error))
        return FALSE;
    double all = profile->value;
    pm_filter_apply(&filter, profile, pool);
    g_autofree char *kept = pm_filter_describe(&filter);
    g_string_append_printf(title, ", %s (%.1f%% of the %s)", kept, 100 * profile->value / all,
                           pm_profile_quantity(profile));
    return profile->entries->len > 0 ||
           pm_fail(error, PM_ERROR_NOT_FOUND, "no stack is left %s", kept);
}

static gboolean write_lines(GString *out, const Settings *settings, const PmProfile *profile,
                            GError **error)
{
    const char *function = pm_profile_find_function(profile, settings->lines, error);
    g_autoptr(PmSourceFiles) files = pm_source_files_create(settings->source_dirs);
    if (function)
        (settings->output.format == PM_FORMAT_JSON ? pm_lines_write_json : pm_lines_write_text)(
            out, profile, function, files);
    return function != NULL;
}

static gboolean write_profile(GString *out, Settings *settings, const char *source, PmPool *pool,
                              GError **error)
{
    g_autoptr(PmProfile) profile = pm_sources_load(&settings->sources, source, pool, NULL, error);
    g_autoptr(GString) title = g_string_new(source ? source : "all");
    gboolean is_narrowed = settings->focus || settings->ignored;
    if (!profile || (is_narrowed && !narrow(profile, settings, title, pool, error)))
        return FALSE;
    gboolean is_text = settings->output.format == PM_FORMAT_TEXT;
    if (is_text && is_narrowed)
        pm_text_append_line(out, title->str);
    if (settings->lines)
        return write_lines(out, settings, profile, error);
    PmPicture picture = {title->str, profile, .inverted = settings->inverted,
                         .source_dirs = settings->source_dirs};
    if (is_text && settings->tree)
        pm_profile_write_tree(out, profile, settings->inverted);
    else
        pm_format_write_grouped(out, settings->output.format, &picture,
                                settings->sources.query.grouping, settings->top);
    return TRUE;
}

static gboolean write_trace(GString *out, Settings *settings, const char *source, PmPool *pool,
                            GError **error)
{
    const PmTraceOptions *trace = &settings->sources.trace;
    g_autoptr(PmTraceRun) run = pm_trace_options_read(trace, source, pool, error);
    return run && pm_trace_report_write(out, settings->output.format,
                                        &(PmTraceReport){run, trace->selection, trace->is_chosen,
                                                         settings->sources.query.grouping,
                                                         settings->top, pool},
                                        error);
}

static gboolean write_history(GString *out, Settings *settings, const char *source, PmPool *pool,
                              GError **error)
{
    g_autoptr(PmHistory) history =
        pm_sources_history(&settings->sources, source, settings->top, pool, error);
    if (history)
        pm_history_report_write(out, settings->output.format, history, source);
    return history != NULL;
}

static gboolean check_memory_options(const PmCommandLine *line, Settings *settings, GError **error)
{
    const char *conflict =
        pm_command_line_any(line, (const char *[]){"list", "type", "tree", "focus", "ignore",
                                                   "lines", "inverted", "group-by", NULL});
    if (conflict)
        return pm_fail(
            error, PM_ERROR_USAGE,
            "--memory shows memory over time, and takes no --%s.\n"
            "Fix: leave it out. For live bytes by allocation stack, give --type heap alone.",
            conflict);
    if (!pm_command_line_has(line, "top"))
        settings->top = PM_USUAL_PROCESSES;
    return settings->top <= PM_MAX_PROCESSES ||
           pm_fail(error, PM_ERROR_USAGE,
                   "--memory shows at most %d processes; a selector narrows them down",
                   PM_MAX_PROCESSES);
}

static gboolean refuse_others(const PmCommandLine *line, const char *view,
                              const char *const *others, GError **error)
{
    const char *conflict =
        pm_command_line_has(line, view) ? pm_command_line_any(line, others) : NULL;
    return !conflict || pm_fail(error, PM_ERROR_USAGE, "--%s takes no --%s", view, conflict);
}

static gboolean check_views(const PmCommandLine *line, const Settings *settings, GError **error)
{
    if (!settings->changes && pm_command_line_has(line, "fail-above"))
        return pm_fail(error, PM_ERROR_USAGE,
                       "--fail-above needs --changes; pmprof-diff has its own");
    if ((settings->changes || settings->timeline) && settings->sources.query.type != PM_TYPE_CPU)
        return pm_fail(error, PM_ERROR_USAGE,
                       "--timeline and --changes are of CPU time; --memory shows memory over time");
    return refuse_others(line, "changes",
                         (const char *[]){"list", "memory", "timeline", "lines", "top", "tree",
                                          "focus", "ignore", "inverted", "group-by", NULL},
                         error) &&
           refuse_others(line, "timeline",
                         (const char *[]){"list", "memory", "lines", "top", "tree", "ignore",
                                          "inverted", settings->focus ? "group-by" : NULL, NULL},
                         error) &&
           refuse_others(line, "lines",
                         (const char *[]){"top", "tree", "inverted", "group-by", NULL}, error) &&
           pm_source_dirs_check(settings->source_dirs, error);
}

static void warn_if_unused_by_list(const PmCommandLine *line)
{
    const char *conflict =
        pm_command_line_any(line, (const char *[]){"type", "top", "tree", "focus", "ignore",
                                                   "lines", "inverted", "group-by", NULL});
    if (conflict)
        pm_log("warning: --%s does not apply to --list", conflict);
}

static guint formats_for(const Settings *settings, gboolean is_trace)
{
    if (is_trace)
        return PM_PROFILE_FORMATS | PM_FORMAT_BIT(PM_FORMAT_HEAPTRACK);
    if (settings->list || settings->changes || settings->lines)
        return PM_PLAIN_FORMATS;
    if (settings->memory || settings->timeline)
        return PM_HISTORY_FORMATS;
    return settings->inverted ? PM_INVERTED_FORMATS : PM_PROFILE_FORMATS;
}

static gboolean write_view(GString *out, Settings *settings, const char *source, PmPool *pool,
                           GError **error)
{
    PmFormat format = settings->output.format;
    if (settings->list)
        return write_list(out, settings, pool, error);
    if (settings->timeline)
        return pm_report_timeline(out, &settings->sources, source, settings->focus, format, error);
    if (settings->changes)
        return pm_report_changes(out, &settings->sources, source, format, settings->fail_above,
                                 &settings->has_crossed, error);
    return (settings->memory ? write_history : write_profile)(out, settings, source, pool, error);
}

static gboolean run(const PmCommandLine *line, Settings *settings, GError **error)
{
    settings->sources.query.is_type_open = !pm_command_line_has(line, "type");
    if (!pm_command_line_apply(line, settings, error) || !check_views(line, settings, error) ||
        (settings->memory && !check_memory_options(line, settings, error)))
        return FALSE;
    if (line->argument_count > (settings->list ? 0 : 1))
        return pm_fail(
            error, PM_ERROR_USAGE,
            settings->list
                ? "--list takes no source"
                : "give one source; -o FILE names the result, and pmprof-diff compares two");
    if (settings->list)
        warn_if_unused_by_list(line);
    /* A tree or a part of it is that of any profile. */
    gboolean is_trace =
        line->argument_count > 0 && pm_is_trace_file(line->arguments[0]) &&
        !pm_command_line_any(line, (const char *[]){"memory", "timeline", "changes", "tree",
                                                    "focus", "ignore", "lines", "inverted", NULL});
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GString) out = g_string_new(NULL);
    if (!pm_trace_options_check(line, error) ||
        !pm_output_prepare(&settings->output, formats_for(settings, is_trace), error))
        return FALSE;
    /* Saved JSON then serves pmprof-diff as well as the store does. */
    settings->sources.query.with_sample_clusters = settings->output.format == PM_FORMAT_JSON;
    return (is_trace ? write_trace : write_view)(out, settings, line->arguments[0], pool, error) &&
           pm_output_write(&settings->output, out, error);
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    Settings settings = {.sources.query.type = PM_TYPE_CPU, .top = PM_USUAL_TOP, .fail_above = NAN};
    g_autoptr(GError) error = NULL;
    gboolean done = run(&line, &settings, &error);
    pm_sources_deinit(&settings.sources);
    g_free(settings.focus);
    g_strfreev(settings.ignored);
    g_free(settings.lines);
    g_strfreev(settings.source_dirs);
    g_free(settings.output.path);
    return !done ? pm_exit_status_of(error) : settings.has_crossed ? PM_EXIT_THRESHOLD : 0;
}
