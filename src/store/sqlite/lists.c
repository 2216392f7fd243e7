/* What there is to choose from in a store: its experiments and its labels. */
#include "profile/labels.h"
#include "store/backend.h"
#include "store/sqlite/db.h"
#include "store/sqlite/query.h"

/* Up to this many captures, it is quicker to read their processes than to search the labels. */
enum { FEW_CAPTURES = 4096 };

/* As the view v_experiments, within a time. */
static const char select_experiments[] =
    "SELECT member.value, sum(used.samples), count(DISTINCT used.host), min(used.first_us),"
    " max(used.last_us), sum(used.dumps)"
    " FROM (SELECT experiment_set, host, sum(samples) AS samples, sum(dumps) AS dumps,"
    "              min(time_us) AS first_us, max(time_us) AS last_us"
    "       FROM capture_sets WHERE time_us >= ? AND time_us < ? AND (samples NOTNULL OR dumps)"
    "       GROUP BY +experiment_set, host) used"
    " CROSS JOIN experiment_sets e ON e.id = used.experiment_set, json_each(e.experiments) member"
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

static void list_from_processes(PmStore *store, PmTimeRange range, guint most, json_t *labels)
{
    sqlite3_stmt *query = pm_db_query(
        store,
        "SELECT DISTINCT label.key, label.value FROM processes p, json_each(p.labels) label"
        " WHERE label.key <> 'pid'"
        " AND p.id IN (SELECT process FROM captures WHERE time_us >= ? AND time_us < ?)"
        " ORDER BY 1, 2",
        "ii", range.since_us, range.until_us);
    while (pm_db_next(store, query))
        pm_labels_list(labels, pm_db_text(query, 0), pm_db_text(query, 1), most);
}

/* The text of the query's first row, or NULL. */
static char *first_text(PmStore *store, sqlite3_stmt *query)
{
    return pm_db_next(store, query) ? g_strdup(pm_db_text(query, 0)) : NULL;
}

/* Each search skips the other processes of the value before. With no value, it starts at ''. */
static void list_values(PmStore *store, const char *key, PmTimeRange range, guint most,
                        json_t *labels)
{
    static const char next[] =
        "SELECT value FROM process_labels l WHERE key = ? AND value >= ifnull(? || char(1), '')"
        " AND EXISTS (SELECT 1 FROM captures WHERE process = l.process"
        "             AND time_us >= ? AND time_us < ?) ORDER BY value LIMIT 1";
    g_autofree char *value = NULL;
    for (guint i = 0; i < most; i++) {
        sqlite3_stmt *query =
            pm_db_query(store, next, "ttii", key, value, range.since_us, range.until_us);
        g_free(value);
        if (!(value = first_text(store, query)))
            return;
        if (!*key)
            pm_db_report_damage(store, "the labels of a process cannot be read");
        pm_labels_list(labels, key, value, most);
    }
}

static void list_from_index(PmStore *store, PmTimeRange range, guint most, json_t *labels)
{
    static const char next[] = "SELECT min(key) FROM process_labels WHERE key > ?";
    for (char *key = g_strdup(""); key;) {
        g_autofree char *present = key;
        if (!g_str_equal(present, "pid"))
            list_values(store, present, range, most, labels);
        key = first_text(store, pm_db_query(store, next, "t", present));
    }
}

json_t *pm_store_labels(PmStore *store, const PmTimeRange *range, guint most, GError **error)
{
    g_autoptr(json_t) labels = json_object();
    PmTimeRange closed = pm_closed_range(range, NULL);
    pm_db_begin(store, FALSE);
    gboolean has_many =
        pm_db_run(store,
                  "SELECT 1 FROM captures WHERE time_us >= ? AND time_us < ? LIMIT 1 OFFSET ?",
                  "iii", closed.since_us, closed.until_us, (gint64)FEW_CAPTURES) != 0;
    (has_many && !store->lacks_indexes ? list_from_index : list_from_processes)(store, closed, most,
                                                                                labels);
    return pm_db_end(store, error) ? g_steal_pointer(&labels) : NULL;
}
