#include "store/query.h"

#include "store/db.h"
#include "store/loader.h"

static const char select_captures[] =
    "SELECT " PM_CAPTURE_COLUMNS " FROM processes p CROSS JOIN captures c ON c.process = p.id"
    " LEFT JOIN heaps h ON h.capture = c.id"
    " WHERE NOT EXISTS (SELECT key, value FROM json_each(?)"
    "                   EXCEPT SELECT key, value FROM json_each(p.labels))"
    " AND c.time_us >= ? AND c.time_us < ? ORDER BY p.id, c.time_us";

PmProfile *pm_store_profile(PmStore *store, const PmSelector *selector, const PmQuery *query,
                            PmPool *pool, GError **error)
{
    g_autoptr(GString) labels = pm_json_compact(selector->labels);
    PmTimeRange range = {0, G_MAXINT64};
    pm_time_range_narrow(&range, &selector->range);
    pm_time_range_narrow(&range, &query->range);
    g_autoptr(PmProfile) profile = pm_query_create_profile(query);
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, selector->experiments, query->type);
    pm_db_begin(store, FALSE);
    sqlite3_stmt *rows =
        pm_db_query(store, select_captures, "tii", labels->str, range.since_us, range.until_us);
    while (pm_db_next(store, rows)) {
        g_autoptr(PmCapture) capture = pm_loader_capture(loader, rows);
        if (capture->samples->len > 0)
            pm_profile_add_capture(profile, capture, query->grouping, pool);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&profile) : NULL;
}

/* As the view v_experiments, within a time. */
static const char select_experiments[] =
    "SELECT member.value, sum(used.samples), count(DISTINCT json_extract(p.labels, '$.host')),"
    " min(used.first_us), max(used.last_us)"
    " FROM (SELECT s.experiment_set, c.process, sum(s.count) AS samples,"
    "              min(c.time_us) AS first_us, max(c.time_us) AS last_us"
    "       FROM captures c CROSS JOIN samples s ON s.capture = c.id"
    "       WHERE c.time_us >= ? AND c.time_us < ? GROUP BY 1, 2) used"
    " JOIN processes p ON p.id = used.process"
    " JOIN experiment_sets e ON e.id = used.experiment_set, json_each(e.experiments) member"
    " GROUP BY 1 ORDER BY 1";

GArray *pm_store_experiments(PmStore *store, const PmTimeRange *range, PmPool *pool, GError **error)
{
    g_autoptr(GArray) summaries = g_array_new(FALSE, FALSE, sizeof(PmExperimentSummary));
    sqlite3_stmt *query = pm_db_query(store, select_experiments, "ii", range->since_us,
                                      range->until_us != 0 ? range->until_us : G_MAXINT64);
    while (pm_db_next(store, query)) {
        PmExperimentSummary summary = {
            pm_pool_text(pool, pm_db_text(query, 0)), sqlite3_column_int64(query, 1),
            sqlite3_column_int64(query, 2), sqlite3_column_int64(query, 3),
            sqlite3_column_int64(query, 4)};
        g_array_append_val(summaries, summary);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&summaries) : NULL;
}
