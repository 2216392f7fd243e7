#include "store/sqlite/selection.h"

#include "base/text.h"
#include "profile/service_aggregate.h"
#include "store/sqlite/db.h"

enum { FIRST_LIMIT = 256, LIMIT_GROWTH = 4 };

/*
 * A way to all the captures that one term of a selector allows. The parameters are the two times,
 * the term's key and value, and a limit. A row may be there twice, or have no capture.
 */
typedef struct {
    const char *count, *list;
} Index;

#define INDEX(from)                                                                                \
    {                                                                                              \
        "SELECT count(*) FROM (SELECT 1 FROM " from " LIMIT ?5)",                                  \
            "SELECT c.process, c.time_us, c.id FROM " from " LIMIT ?5"                             \
    }

static const Index by_time = INDEX("captures c WHERE c.time_us >= ?1 AND c.time_us < ?2");
static const Index by_experiment =
    INDEX("set_members m LEFT JOIN capture_sets u INDEXED BY capture_sets_by_set"
          " ON u.experiment_set = m.experiment_set AND u.time_us >= ?1 AND u.time_us < ?2"
          " LEFT JOIN captures c ON c.id = u.capture WHERE m.experiment IN (?4, '')");
static const Index by_label =
    INDEX("process_labels l LEFT JOIN captures c"
          " ON c.process = l.process AND c.time_us >= ?1 AND c.time_us < ?2"
          " WHERE l.key IN (?3, '') AND l.value IN (?4, '')");

typedef struct {
    const Index *index;
    const char *key, *value;
} Term;

static sqlite3_stmt *ask(PmStore *store, const char *sql, const Term *term, PmTimeRange range,
                         gint64 limit)
{
    return pm_db_query(store, sql, "iitti", range.since_us, range.until_us, term->key, term->value,
                       limit);
}

/* Counts each term's rows up to a growing limit, so that it costs about as much as the best. */
static const Term *narrowest(PmStore *store, const GArray *terms, PmTimeRange range)
{
    if (terms->len == 1)
        return &g_array_index(terms, Term, 0);
    const Term *best = NULL;
    for (gint64 limit = FIRST_LIMIT; !best; limit *= LIMIT_GROWTH) {
        for (guint i = 0; i < terms->len; i++) {
            const Term *term = &g_array_index(terms, Term, i);
            gint64 rows = pm_db_finish(store, ask(store, term->index->count, term, range, limit));
            if (rows < limit) {
                best = term;
                limit = rows;
            }
        }
    }
    return best;
}

static int compare_selected(const void *left, const void *right)
{
    const PmSelected *a = left, *b = right;
    return a->process != b->process ? PM_COMPARE(a->process, b->process)
                                    : PM_COMPARE(a->time_us, b->time_us);
}

static GArray *find_candidates(PmStore *store, const PmSelector *selector, PmTimeRange range)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(Term));
    g_auto(GStrv) ids = g_strsplit(selector->experiments, ",", -1);
    if (!store->lacks_indexes) {
        for (char **id = ids; *id; id++)
            g_array_append_val(terms, ((Term){&by_experiment, NULL, *id}));
        const char *key;
        json_t *value;
        json_object_foreach (selector->labels, key, value)
            g_array_append_val(terms, ((Term){&by_label, key, json_string_value(value)}));
    }
    g_array_append_val(terms, ((Term){&by_time}));
    const Term *term = narrowest(store, terms, range);
    GArray *captures = g_array_new(FALSE, FALSE, sizeof(PmSelected));
    sqlite3_stmt *rows = ask(store, term->index->list, term, range, -1);
    while (pm_db_next(store, rows)) {
        PmSelected row = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                          sqlite3_column_int64(rows, 2)};
        if (sqlite3_column_type(rows, 2) != SQLITE_NULL)
            g_array_append_val(captures, row);
    }
    g_array_sort(captures, compare_selected);
    return captures;
}

static gboolean has_labels(const PmOrigin *origin, json_t *wanted)
{
    const char *key;
    json_t *value;
    json_object_foreach (wanted, key, value)
        if (!json_equal(value, json_object_get(origin->labels, key)))
            return FALSE;
    return TRUE;
}

#define SETS_OF(table) "SELECT experiment_set FROM " table " WHERE capture = ?1"

static gboolean has(PmStore *store, PmLoader *loader, const PmSelector *selector, gint64 capture,
                    PmHaving having)
{
    static const char *const sets[] = {
        [PM_HAVING_THREADS] = SETS_OF("usage") " UNION ALL " SETS_OF("samples"),
        [PM_HAVING_DUMP] = SETS_OF("dumps"),
        [PM_HAVING_FIGURES] = SETS_OF("dumps") " UNION ALL " SETS_OF("samples"),
    };
    if (having == PM_HAVING_WAITS)
        return pm_db_run(store, "SELECT has_waits FROM captures WHERE id = ?", "i", capture) &&
               has(store, loader, selector, capture, PM_HAVING_THREADS);
    if (having == PM_HAVING_FIGURES) {
        if (!pm_db_run(store, "SELECT 1 FROM heaps WHERE capture = ?", "i", capture))
            return FALSE;
        if (!*selector->experiments)
            return TRUE;
    }
    sqlite3_stmt *rows = pm_db_query(store, sets[having], "i", capture);
    while (pm_db_next(store, rows))
        if (pm_loader_wanted_set(loader, sqlite3_column_int64(rows, 0)))
            return TRUE;
    return FALSE;
}

guint pm_selection_process_end(const GArray *captures, guint first)
{
    const PmSelected *all = (const PmSelected *)captures->data;
    guint end = first + 1;
    while (end < captures->len && all[end].process == all[first].process)
        end++;
    return end;
}

PmSelection pm_selection_find(PmStore *store, PmLoader *loader, const PmSelector *selector,
                              PmTimeRange range, PmHaving having)
{
    GArray *captures = find_candidates(store, selector, range);
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(PmServiceMember));
    PmSelected *all = (PmSelected *)captures->data;
    guint kept = 0;
    for (guint first = 0, end; first < captures->len && !store->failure; first = end) {
        end = pm_selection_process_end(captures, first);
        pm_loader_forget_processes(loader);
        const PmOrigin *origin = pm_loader_process(loader, all[first].process);
        if (!has_labels(origin, selector->labels))
            continue;
        guint before = kept;
        for (guint i = first; i < end; i++)
            if ((i == first || all[i].capture != all[i - 1].capture) &&
                has(store, loader, selector, all[i].capture, having))
                all[kept++] = all[i];
        if (kept > before)
            g_array_append_val(processes,
                               ((PmServiceMember){origin->id, pm_origin_label_id(origin, "host"),
                                                  pm_origin_label_id(origin, "service")}));
    }
    return (PmSelection){g_array_set_size(captures, kept), processes};
}

void pm_selection_deinit(PmSelection *selection)
{
    g_clear_pointer(&selection->captures, g_array_unref);
    g_clear_pointer(&selection->processes, g_array_unref);
}
