#include "collector/route.h"

#include "base/units.h"

const char *pm_request_argument(const PmRequest *request, const char *name)
{
    return g_hash_table_lookup(request->arguments, name);
}

gboolean pm_request_range(const PmRequest *request, PmTimeRange *range, GError **error)
{
    const char *since = pm_request_argument(request, "since");
    const char *until = pm_request_argument(request, "until");
    return (!since || pm_time_parse(since, &range->since_us, error)) &&
           (!until || pm_time_parse(until, &range->until_us, error));
}

gboolean pm_request_query(const PmRequest *request, PmQuery *query, GError **error)
{
    const char *type = pm_request_argument(request, "type");
    const char *grouping = pm_request_argument(request, "group_by");
    return (!type || pm_type_parse(type, &query->type, error)) &&
           (!grouping || pm_grouping_parse(grouping, &query->grouping, error)) &&
           pm_request_range(request, &query->range, error);
}

gboolean pm_answer_json(PmAnswer *answer, json_t *document)
{
    g_autoptr(json_t) taken = document;
    if (taken)
        *answer = (PmAnswer){"application/json", pm_json_compact(taken)};
    return taken != NULL;
}
