#include "cli/report_time.h"

#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "render/changes_report.h"
#include "render/timeline_report.h"

typedef struct {
    PmSources *sources;
    PmSelector *selector;
    PmCpuTimeline *timeline;
} History;

static void history_deinit(History *history)
{
    pm_progress_clear();
    g_clear_pointer(&history->selector, pm_selector_destroy);
    g_clear_pointer(&history->timeline, pm_cpu_timeline_destroy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(History, history_deinit)

static gboolean open_history(History *history, const char *source, PmGrouping grouping,
                             guint most_steps, GError **error)
{
    history->selector = pm_sources_select(history->sources, source, error);
    history->timeline = history->selector
                            ? pm_reader_timeline(history->sources->reader, source,
                                                 history->selector, grouping, most_steps, error)
                            : NULL;
    return history->timeline != NULL;
}

static PmProfile *fetch(void *data, const PmQuery *query, PmPool *pool, GError **error)
{
    const History *history = data;
    pm_progress_show("%s %s", query->with_sample_clusters ? "Comparing" : "Reading",
                     pm_time_text(query->range.since_us, FALSE).text);
    return pm_reader_selected(history->sources->reader, history->selector, query, pool, error);
}

static void name(void *data, PmProfile *const *profiles, guint count, PmPool *pool)
{
    pm_namer_name(((const History *)data)->sources->namer, profiles, count, pool);
}

gboolean pm_report_timeline(GString *out, PmSources *sources, const char *source,
                            const char *function, PmFormat format, GError **error)
{
    g_auto(History) history = {sources};
    PmGrouping grouping = sources->query.grouping;
    if (!pm_grouping_check_for_timeline(grouping, error) ||
        !open_history(&history, source, grouping ?: PM_GROUP_EXPERIMENT,
                      function ? PM_FUNCTION_STEPS : PM_MOST_STEPS, error) ||
        (function && !pm_range_source_follow(&(PmRangeSource){fetch, name, &history},
                                             history.timeline, function, error)))
        return FALSE;
    pm_cpu_timeline_write(out, format, history.timeline, source);
    return TRUE;
}

static void append_option(GString *options, const char *name, const char *value)
{
    g_autofree char *quoted = value ? g_shell_quote(value) : NULL;
    if (quoted)
        g_string_append_printf(options, " --%s %s", name, quoted);
}

static GString *options_of(const PmSources *sources)
{
    GString *options = g_string_new(NULL);
    append_option(options, "db", sources->db);
    append_option(options, "server", sources->server);
    append_option(options, "token-file", sources->access.token_file);
    append_option(options, "ca-file", sources->access.ca_file);
    for (char **dir = sources->debug_dirs; dir && *dir; dir++)
        append_option(options, "debug-dir", *dir);
    return options;
}

static gboolean crosses_threshold(const GPtrArray *changes, double threshold)
{
    for (guint i = 0; i < changes->len; i++) {
        const PmLastingChange *change = changes->pdata[i];
        if (pm_lasting_change_share(change) > threshold) {
            pm_log("%s grew by %.3g%% of the time, which is more than --fail-above %g",
                   change->name, 100 * pm_lasting_change_share(change), 100 * threshold);
            return TRUE;
        }
    }
    return FALSE;
}

gboolean pm_report_changes(GString *out, PmSources *sources, const char *source, PmFormat format,
                           double fail_above, gboolean *has_crossed, GError **error)
{
    g_auto(History) history = {sources};
    g_autoptr(PmChangeSearch) search = pm_change_search_create();
    g_autoptr(GPtrArray) changes =
        open_history(&history, source, PM_GROUP_EXPERIMENT, PM_MOST_STEPS, error)
            ? pm_change_search_run(search, &(PmRangeSource){fetch, name, &history},
                                   history.timeline, error)
            : NULL;
    pm_progress_clear();
    if (!changes)
        return FALSE;
    g_autoptr(GString) options = options_of(sources);
    const PmCpuTimeline *timeline = history.timeline;
    PmChangesReport report = {changes, history.selector, timeline, options->str};
    g_autoptr(json_t) document =
        json_pack("{si sI sI sI so}", "version", 1, "first_us", (json_int_t)timeline->first_us,
                  "last_us", (json_int_t)timeline->last_us, "step_us",
                  (json_int_t)timeline->step_us, "changes", pm_changes_to_json(&report));
    if (format == PM_FORMAT_JSON)
        pm_json_append_pretty(out, document);
    else
        pm_changes_write_text(out, &report);
    *has_crossed = crosses_threshold(changes, fail_above);
    return TRUE;
}
