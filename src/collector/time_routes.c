/* CPU over time, and the changes that the collector has found. */
#include "collector/route.h"

#include "base/error.h"
#include "collector/backend_source.h"
#include "protocol/timeline_json.h"
#include "render/timeline_report.h"

static PmCpuTimeline *read_timeline(const PmApi *api, const PmRequest *request, GError **error)
{
    PmQuery query = {0};
    const char *function = pm_request_argument(request, "function"),
               *steps_text = pm_request_argument(request, "steps");
    guint64 steps = function ? PM_FUNCTION_STEPS : PM_MOST_STEPS;
    if (steps_text && !g_ascii_string_to_unsigned(steps_text, 10, 2, PM_MOST_STEPS, &steps, NULL)) {
        pm_fail(error, PM_ERROR_USAGE, "steps must be from 2 to %d", PM_MOST_STEPS);
        return NULL;
    }
    if (!pm_request_query(request, &query, error) ||
        !pm_grouping_check_for_timeline(query.grouping, error))
        return NULL;
    g_autoptr(PmSelector) selector =
        pm_selector_within(pm_request_argument(request, "select"), &query.range, error);
    g_autoptr(PmCpuTimeline) timeline =
        selector
            ? api->backend->timeline(api->backend, selector, query.grouping, (guint)steps, error)
            : NULL;
    PmBackendSource data = {api->backend, api->namer, selector};
    PmRangeSource source = pm_backend_source(&data);
    g_autoptr(GError) problem = NULL;
    if (timeline && function && !pm_range_source_follow(&source, timeline, function, &problem)) {
        problem->code = pm_error_is(problem, PM_ERROR_NOT_FOUND) ? PM_ERROR_USAGE : problem->code;
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    return g_steal_pointer(&timeline);
}

static gboolean get_timeline(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                             GError **error)
{
    g_autoptr(PmCpuTimeline) timeline = read_timeline(api, request, error);
    return timeline && pm_answer_json(answer, pm_cpu_timeline_encode(timeline));
}

static gboolean get_chart(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                          GError **error)
{
    g_autoptr(PmCpuTimeline) timeline = read_timeline(api, request, error);
    return timeline && pm_answer_json(answer, json_pack("{si so}", "version", 1, "charts",
                                                        pm_cpu_timeline_to_charts(timeline, NULL)));
}

static gboolean get_changes(const PmApi *api, const PmRequest *request G_GNUC_UNUSED,
                            PmAnswer *answer, GError **error G_GNUC_UNUSED)
{
    return pm_answer_json(answer, pm_change_watch_list(api->changes));
}

const PmRoute pm_time_routes[] = {
    {"GET", "/v1/timeline", PM_RIGHT_READ, get_timeline},
    {"GET", "/v1/view/timeline", PM_RIGHT_READ, get_chart},
    {"GET", "/v1/changes", PM_RIGHT_READ, get_changes, .is_vital = TRUE},
    {0},
};
