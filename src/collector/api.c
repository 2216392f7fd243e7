#include "collector/api.h"

#include "base/error.h"
#include "base/units.h"
#include "codec/answers.h"
#include "codec/batch.h"
#include "codec/history_json.h"

struct PmApi {
    PmBackend *backend;
    GMutex lock;
};

PmApi *pm_api_open(PmBackend *backend)
{
    PmApi *api = g_new0(PmApi, 1);
    api->backend = backend;
    g_mutex_init(&api->lock);
    return api;
}

void pm_api_close(PmApi *api)
{
    g_mutex_clear(&api->lock);
    g_free(api);
}

static json_t *post_batch(PmApi *api, const PmRequest *request, GError **error)
{
    /* Parsing too: a document takes many times its size in memory. */
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&api->lock);
    PmId id;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(json_t) document = pm_json_parse(request->body->str, request->body->len, error);
    g_autoptr(GPtrArray) captures = document ? pm_batch_decode(document, pool, &id, error) : NULL;
    PmIntake intake = {captures};
    g_autoptr(GPtrArray) intakes = g_ptr_array_new();
    g_ptr_array_add(intakes, &intake);
    if (!captures || !api->backend->add(api->backend, intakes, error))
        return NULL;
    g_autofree char *id_text = pm_id_format(id);
    return json_pack("{si ss si si}", "version", 1, "id", id_text, "added", intake.added,
                     "repeated", captures->len - intake.added);
}

static json_t *get_profile(PmApi *api, const PmRequest *request, GError **error)
{
    const char *type = g_hash_table_lookup(request->arguments, "type");
    const char *grouping = g_hash_table_lookup(request->arguments, "group_by");
    PmQuery query = {PM_TYPE_CPU,
                     .with_spread = g_hash_table_contains(request->arguments, "spread")};
    if ((type && !pm_type_parse(type, &query.type, error)) ||
        (grouping && !pm_grouping_parse(grouping, &query.grouping, error)))
        return NULL;
    g_autoptr(PmSelector) selector =
        pm_selector_parse(g_hash_table_lookup(request->arguments, "select"), error);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile =
        selector ? api->backend->profile(api->backend, selector, &query, pool, error) : NULL;
    return profile ? pm_profile_encode(profile) : NULL;
}

static json_t *get_memory(PmApi *api, const PmRequest *request, GError **error)
{
    const char *top_text = g_hash_table_lookup(request->arguments, "top");
    guint64 top = PM_USUAL_PROCESSES;
    if (top_text && !g_ascii_string_to_unsigned(top_text, 10, 1, PM_MAX_PROCESSES, &top, NULL)) {
        pm_fail(error, PM_ERROR_USAGE, "top must be from 1 to %d", PM_MAX_PROCESSES);
        return NULL;
    }
    g_autoptr(PmSelector) selector =
        pm_selector_parse(g_hash_table_lookup(request->arguments, "select"), error);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmHistory) history =
        selector ? api->backend->history(api->backend, selector, (guint)top, pool, error) : NULL;
    return history ? pm_history_encode(history) : NULL;
}

static gboolean parse_range(const PmRequest *request, PmTimeRange *range, GError **error)
{
    const char *since = g_hash_table_lookup(request->arguments, "since");
    const char *until = g_hash_table_lookup(request->arguments, "until");
    *range = (PmTimeRange){0};
    return (!since || pm_time_parse(since, &range->since_us, error)) &&
           (!until || pm_time_parse(until, &range->until_us, error));
}

static json_t *get_experiments(PmApi *api, const PmRequest *request, GError **error)
{
    PmTimeRange range;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GArray) summaries = parse_range(request, &range, error)
                                      ? api->backend->experiments(api->backend, &range, pool, error)
                                      : NULL;
    return summaries ? pm_summaries_encode(summaries) : NULL;
}

static json_t *get_labels(PmApi *api, const PmRequest *request, GError **error)
{
    PmTimeRange range;
    json_t *labels = parse_range(request, &range, error)
                         ? api->backend->labels(api->backend, &range, error)
                         : NULL;
    return labels ? json_pack("{si so}", "version", 1, "labels", labels) : NULL;
}

const PmRoute *pm_api_route(const char *path)
{
    static const PmRoute routes[] = {
        {"POST", "/v1/batches", post_batch}, {"GET", "/v1/profile", get_profile},
        {"GET", "/v1/memory", get_memory},   {"GET", "/v1/experiments", get_experiments},
        {"GET", "/v1/labels", get_labels},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(path, routes[i].path))
            return &routes[i];
    return NULL;
}
