#include "base/text.h"
#include "profile/labels.h"
#include "store/clickhouse/read.h"
#include "store/clickhouse/session.h"
#include "store/clickhouse/sql.h"

static const char experiments_sql[] = {
#include "share/clickhouse/experiments.sql.inc"
};
static const char labels_sql[] = {
#include "share/clickhouse/labels.sql.inc"
};

static gboolean ask(PmBackend *backend, GString *query, const PmTimeRange *range, PmChTaker take,
                    void *data, GError **error)
{
    g_auto(PmChSession) session = pm_ch_session_open(backend, PM_CH_READ_LIMIT);
    pm_ch_fill_selection(query, pm_closed_range(range, NULL), NULL, NULL);
    return pm_ch_session_ask(&session, query->str, take, data, error);
}

typedef struct {
    PmPool *pool;
    GArray *summaries;
} Experiments;

static void take_experiment(const PmChRow *row, void *data)
{
    enum { SAMPLES, HOSTS, FIRST, LAST, DUMPS };
    const Experiments *all = data;
    PmExperimentSummary summary = {pm_pool_text(all->pool, pm_ch_text(row, 0)),
                                   pm_ch_integer(row, SAMPLES),
                                   pm_ch_integer(row, HOSTS),
                                   pm_ch_integer(row, FIRST),
                                   pm_ch_integer(row, LAST),
                                   pm_ch_integer(row, DUMPS)};
    g_array_append_val(all->summaries, summary);
}

GArray *pm_ch_experiments(PmBackend *backend, const PmTimeRange *range, PmPool *pool,
                          GError **error)
{
    g_autoptr(GArray) summaries = g_array_new(FALSE, FALSE, sizeof(PmExperimentSummary));
    g_autoptr(GString) query = g_string_new(experiments_sql);
    pm_ch_fill(query, "once", PM_CH_ONCE);
    pm_ch_fill(query, "no_host", "toInt64(%ld)", pm_origin_label_id(&(PmOrigin){0}, "host"));
    if (!ask(backend, query, range, take_experiment, &(Experiments){pool, summaries}, error))
        return NULL;
    G_STATIC_ASSERT(offsetof(PmExperimentSummary, id) == 0);
    g_array_sort(summaries, pm_text_compare_indirect);
    return g_steal_pointer(&summaries);
}

static void take_label(const PmChRow *row, void *found)
{
    g_ptr_array_add(found, g_strdup(pm_ch_text(row, 0)));
}

json_t *pm_ch_labels(PmBackend *backend, const PmTimeRange *range, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) query = g_string_new(labels_sql);
    pm_ch_fill(query, "most", "%d", PM_MAX_LISTED_VALUES);
    if (!ask(backend, query, range, take_label, found, error))
        return NULL;
    g_ptr_array_sort(found, pm_text_compare_indirect);
    json_t *labels = json_object();
    for (guint i = 0; i < found->len; i++) {
        g_auto(GStrv) parts = g_strsplit(found->pdata[i], "=", 2);
        if (parts[0] && parts[1])
            pm_labels_list(labels, parts[0], parts[1], PM_MAX_LISTED_VALUES);
    }
    return labels;
}
