/* Uploads, and what the reading commands ask. docs/reference/api.md lists the routes. */
#include "collector/route.h"

#include "base/error.h"
#include "base/units.h"
#include "collector/monitor.h"
#include "protocol/answers.h"
#include "protocol/history_json.h"

enum { MAX_PARSED = 128 << 20 };

static gboolean check_parsed_size(const GString *body, GError **error)
{
    return pm_json_parsed_size(body->str, body->len) <= MAX_PARSED ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "the batch has so many values that it would pass the limit of %s once parsed; "
                   "send smaller batches",
                   pm_size_text(MAX_PARSED).text);
}

static gboolean post_batch(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                           GError **error)
{
    PmBatchReceipt receipt;
    if (!check_parsed_size(request->body, error) ||
        !pm_intake_submit(api->intake, request->body, &receipt, error))
        return FALSE;
    pm_monitor_count_batch(api->monitor, &receipt);
    g_autofree char *id = pm_id_format(receipt.id);
    return pm_answer_json(answer, json_pack("{si ss si si}", "version", 1, "id", id, "added",
                                            receipt.added, "repeated", receipt.repeated));
}

static gboolean get_profile(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                            GError **error)
{
    PmQuery query = {PM_TYPE_CPU,
                     .with_sample_clusters = g_hash_table_contains(request->arguments, "spread"),
                     .ignores_lines = g_hash_table_contains(request->arguments, "any_line")};
    const char *aggregates = pm_request_argument(request, "crowds");
    if (g_hash_table_contains(request->arguments, "crowds"))
        query.aggregates =
            g_strcmp0(aggregates, "lean") == 0 ? PM_AGGREGATES_LEAN : PM_AGGREGATES_FULL;
    if (!pm_request_query(request, &query, error))
        return FALSE;
    g_autoptr(PmSelector) selector =
        pm_selector_parse(pm_request_argument(request, "select"), error);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile =
        selector ? api->backend->profile(api->backend, selector, &query, pool, error) : NULL;
    if (!profile)
        return FALSE;
    pm_namer_name(api->namer, &profile, 1, pool);
    *answer = (PmAnswer){"application/json", g_string_new(NULL)};
    pm_profile_write_json(answer->body, profile, NULL,
                          g_hash_table_contains(request->arguments, "packed"));
    return TRUE;
}

static gboolean get_memory(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                           GError **error)
{
    const char *top_text = pm_request_argument(request, "top");
    guint64 top = PM_USUAL_PROCESSES;
    if (top_text && !g_ascii_string_to_unsigned(top_text, 10, 1, PM_MAX_PROCESSES, &top, NULL))
        return pm_fail(error, PM_ERROR_USAGE, "top must be from 1 to %d", PM_MAX_PROCESSES);
    PmTimeRange range = {0};
    if (!pm_request_range(request, &range, error))
        return FALSE;
    g_autoptr(PmSelector) selector =
        pm_selector_within(pm_request_argument(request, "select"), &range, error);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmHistory) history =
        selector ? api->backend->history(api->backend, selector, (guint)top, pool, error) : NULL;
    return history && pm_answer_json(answer, pm_history_encode(history));
}

static gboolean get_experiments(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                                GError **error)
{
    PmTimeRange range = {0};
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GArray) summaries = pm_request_range(request, &range, error)
                                      ? api->backend->experiments(api->backend, &range, pool, error)
                                      : NULL;
    return summaries && pm_answer_json(answer, pm_summaries_encode(summaries));
}

static gboolean get_labels(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                           GError **error)
{
    PmTimeRange range = {0};
    json_t *labels = pm_request_range(request, &range, error)
                         ? api->backend->labels(api->backend, &range, error)
                         : NULL;
    return labels && pm_answer_json(answer, json_pack("{si so}", "version", 1, "labels", labels));
}

const PmRoute pm_api_routes[] = {
    {"POST", "/v1/batches", PM_RIGHT_UPLOAD, post_batch},
    {"GET", "/v1/profile", PM_RIGHT_READ, get_profile},
    {"GET", "/v1/memory", PM_RIGHT_READ, get_memory},
    {"GET", "/v1/experiments", PM_RIGHT_READ, get_experiments},
    {"GET", "/v1/labels", PM_RIGHT_READ, get_labels},
    {0},
};
