#include "store/sqlite/query.h"

#include "profile/experiments.h"
#include "profile/labels.h"
#include "profile/lineage.h"
#include "profile/service_aggregate.h"
#include "store/backend.h"
#include "store/sqlite/db.h"
#include "store/sqlite/loader.h"

/* The parameters are a selector's labels, its two times, and its experiments. */
#define FROM_CAPTURES " FROM processes p CROSS JOIN captures c ON c.process = p.id"
#define WHERE_SELECTED                                                                             \
    " WHERE NOT EXISTS (SELECT key, value FROM json_each(?1)"                                      \
    "                   EXCEPT SELECT key, value FROM json_each(p.labels))"                        \
    " AND c.time_us >= ?2 AND c.time_us < ?3"
#define SELECTED_SETS                                                                              \
    "(SELECT id FROM experiment_sets e WHERE NOT EXISTS"                                           \
    " (SELECT value FROM json_each(?4) EXCEPT SELECT value FROM json_each(e.experiments)))"

/* The loader chooses among a capture's samples. */
static const char select_captures[] =
    "SELECT " PM_CAPTURE_COLUMNS FROM_CAPTURES PM_JOIN_HEAPS WHERE_SELECTED
    " AND ?4 NOTNULL ORDER BY p.id, c.time_us";

static const char select_dumps[] =
    "SELECT " PM_CAPTURE_COLUMNS
    ", row_number() OVER (PARTITION BY p.id ORDER BY c.time_us) - 1" FROM_CAPTURES
    " CROSS JOIN dumps d ON d.capture = c.id" PM_JOIN_HEAPS WHERE_SELECTED
    " AND d.experiment_set IN " SELECTED_SETS " ORDER BY p.id, c.time_us";

/* The fields of a PmLifetime, for the processes of select_dumps and in its order. */
static const char select_lifetimes[] =
    "SELECT p.hash, json_extract(p.labels, '$.service'), json_extract(p.labels, '$.host'),"
    " min(c.time_us), max(c.time_us), count(*), max(c.weight) > 1, count(d.capture)" FROM_CAPTURES
    " LEFT JOIN dumps d ON d.capture = c.id AND d.experiment_set IN " SELECTED_SETS WHERE_SELECTED
    " GROUP BY p.id HAVING count(d.capture) > 0 ORDER BY p.id";

static const char select_figures[] =
    "SELECT " PM_CAPTURE_COLUMNS FROM_CAPTURES PM_JOIN_HEAPS WHERE_SELECTED
    " AND h.capture NOTNULL AND (?4 = '[]'"
    " OR EXISTS (SELECT 1 FROM samples WHERE capture = c.id AND experiment_set IN " SELECTED_SETS
    ")"
    " OR EXISTS (SELECT 1 FROM dumps WHERE capture = c.id AND experiment_set IN " SELECTED_SETS "))"
    " ORDER BY p.id, c.time_us";

static sqlite3_stmt *select_rows(PmStore *store, const char *sql, const PmSelector *selector,
                                 const PmTimeRange *within)
{
    g_autoptr(json_t) ids = pm_experiments_to_json(selector->experiments);
    g_autoptr(GString) labels = pm_json_compact(selector->labels), set = pm_json_compact(ids);
    PmTimeRange range = pm_closed_range(&selector->range, within);
    return pm_db_query(store, sql, "tiit", labels->str, range.since_us, range.until_us, set->str);
}

static PmId label_id(sqlite3_stmt *rows, int column)
{
    GChecksum *fields = pm_id_begin();
    pm_id_add_text(fields, (const char *)sqlite3_column_text(rows, column));
    return pm_id_finish(fields);
}

static GArray *load_lifetimes(PmStore *store, const PmSelector *selector, const PmQuery *query)
{
    GArray *lifetimes = g_array_new(FALSE, FALSE, sizeof(PmLifetime));
    sqlite3_stmt *rows = select_rows(store, select_lifetimes, selector, &query->range);
    while (pm_db_next(store, rows)) {
        PmLifetime lifetime = {sqlite3_column_int64(rows, 0),
                               label_id(rows, 1),
                               label_id(rows, 2),
                               sqlite3_column_int64(rows, 3),
                               sqlite3_column_int64(rows, 4),
                               sqlite3_column_int64(rows, 5),
                               sqlite3_column_int(rows, 6),
                               sqlite3_column_int64(rows, 7)};
        g_array_append_val(lifetimes, lifetime);
    }
    return lifetimes;
}

static void add_dumps(PmStore *store, PmLoader *loader, const PmSelector *selector,
                      const PmQuery *query, PmProfile *profile, PmPool *pool)
{
    g_autoptr(GArray) lifetimes = load_lifetimes(store, selector, query);
    profile->replacements = pm_lineages_find(lifetimes);
    sqlite3_stmt *rows = select_rows(store, select_dumps, selector, &query->range);
    for (guint begun = 0; pm_db_next(store, rows);) {
        g_autoptr(PmCapture) capture = pm_loader_capture(loader, rows);
        guint index = (guint)sqlite3_column_int(rows, sqlite3_column_count(rows) - 1);
        pm_loader_add_dump(loader, rows, capture);
        begun += index == 0;
        if (!capture->dump || begun > lifetimes->len)
            continue;
        const PmLifetime *life = &g_array_index(lifetimes, PmLifetime, begun - 1);
        pm_profile_add_lineage_dump(
            profile, capture, (PmDumpPlace){index, (guint)life->dumps, (guint)life->lineage_dumps},
            query->grouping, pool);
    }
}

static void add_captures(PmStore *store, PmLoader *loader, const PmSelector *selector,
                         const PmQuery *query, PmProfile *profile, PmPool *pool)
{
    sqlite3_stmt *rows = select_rows(store, select_captures, selector, &query->range);
    while (pm_db_next(store, rows)) {
        g_autoptr(PmCapture) capture = pm_loader_capture(loader, rows);
        if (capture->samples->len > 0 || capture->usage->len > 0)
            pm_profile_add_capture(profile, capture, query->grouping, pool);
    }
}

PmProfile *pm_store_profile(PmStore *store, const PmSelector *selector, const PmQuery *query,
                            PmPool *pool, GError **error)
{
    g_autoptr(PmProfile) profile = pm_query_create_profile(query);
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, selector->experiments, query->type);
    if (query->ignores_lines)
        pm_loader_ignore_lines(loader);
    pm_db_begin(store, FALSE);
    (query->type == PM_TYPE_HEAP ? add_dumps : add_captures)(store, loader, selector, query,
                                                             profile, pool);
    pm_profile_settle(profile);
    if (profile->sample_clusters && query->aggregates != PM_AGGREGATES_NONE)
        pm_aggregates_gather(profile->sample_clusters, query->aggregates);
    return pm_db_end(store, error) ? g_steal_pointer(&profile) : NULL;
}

PmHistory *pm_store_history(PmStore *store, const PmSelector *selector, guint top, PmPool *pool,
                            GError **error)
{
    g_autoptr(PmHistory) history = pm_history_create(top);
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, "", PM_TYPE_HEAP);
    pm_db_begin(store, FALSE);
    sqlite3_stmt *rows = select_rows(store, select_figures, selector, NULL);
    while (pm_db_next(store, rows)) {
        g_autoptr(PmCapture) capture = pm_loader_capture(loader, rows);
        pm_history_add(history, capture);
    }
    pm_history_finish(history);
    return pm_db_end(store, error) ? g_steal_pointer(&history) : NULL;
}

/* As the view v_experiments, within a time. */
static const char select_experiments[] =
    "SELECT member.value, sum(used.samples), count(DISTINCT json_extract(p.labels, '$.host')),"
    " min(used.first_us), max(used.last_us), sum(used.dumps)"
    " FROM (SELECT s.experiment_set, c.process, sum(s.count) AS samples, 0 AS dumps,"
    "              min(c.time_us) AS first_us, max(c.time_us) AS last_us"
    "       FROM captures c CROSS JOIN samples s ON s.capture = c.id"
    "       WHERE c.time_us >= ?1 AND c.time_us < ?2 GROUP BY 1, 2"
    "       UNION ALL"
    "       SELECT d.experiment_set, c.process, 0, count(*), min(c.time_us), max(c.time_us)"
    "       FROM dumps d CROSS JOIN captures c ON c.id = d.capture"
    "       WHERE c.time_us >= ?1 AND c.time_us < ?2 GROUP BY 1, 2) used"
    " JOIN processes p ON p.id = used.process"
    " JOIN experiment_sets e ON e.id = used.experiment_set, json_each(e.experiments) member"
    " GROUP BY 1 ORDER BY 1";

GArray *pm_store_experiments(PmStore *store, const PmTimeRange *range, PmPool *pool, GError **error)
{
    g_autoptr(GArray) summaries = g_array_new(FALSE, FALSE, sizeof(PmExperimentSummary));
    sqlite3_stmt *query = pm_db_query(store, select_experiments, "ii", range->since_us,
                                      pm_closed_range(range, NULL).until_us);
    while (pm_db_next(store, query)) {
        PmExperimentSummary summary = {
            pm_pool_text(pool, pm_db_text(query, 0)), sqlite3_column_int64(query, 1),
            sqlite3_column_int64(query, 2),           sqlite3_column_int64(query, 3),
            sqlite3_column_int64(query, 4),           sqlite3_column_int64(query, 5)};
        g_array_append_val(summaries, summary);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&summaries) : NULL;
}

json_t *pm_store_labels(PmStore *store, const PmTimeRange *range, guint most, GError **error)
{
    g_autoptr(json_t) labels = json_object();
    sqlite3_stmt *query = pm_db_query(
        store,
        "SELECT DISTINCT label.key, label.value FROM processes p, json_each(p.labels) label"
        " WHERE label.key <> 'pid' AND EXISTS (SELECT 1 FROM captures WHERE process = p.id"
        " AND time_us >= ? AND time_us < ?) ORDER BY 1, 2",
        "ii", range->since_us, pm_closed_range(range, NULL).until_us);
    while (pm_db_next(store, query))
        pm_labels_list(labels, pm_db_text(query, 0), pm_db_text(query, 1), most);
    return pm_db_end(store, error) ? g_steal_pointer(&labels) : NULL;
}
