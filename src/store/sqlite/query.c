#include "store/sqlite/query.h"

#include "profile/lineage.h"
#include "profile/service_aggregate.h"
#include "store/backend.h"
#include "store/sqlite/db.h"
#include "store/sqlite/selection.h"

/* One query's way through its selection, a process at a time. */
typedef struct {
    PmStore *store;
    PmLoader *loader;
    const PmQuery *query;
    PmPool *pool;
    PmProfile *profile;
} Reading;

static PmHaving having_for(PmType type)
{
    return type == PM_TYPE_HEAP        ? PM_HAVING_DUMP
           : pm_type_is_of_locks(type) ? PM_HAVING_WAITS
                                       : PM_HAVING_THREADS;
}

/* NULL once the transaction has failed. */
static PmCapture *load_capture(PmStore *store, PmLoader *loader, const PmSelected *selected,
                               PmHaving having)
{
    sqlite3_stmt *row = pm_db_query(
        store, "SELECT " PM_CAPTURE_COLUMNS " FROM captures c" PM_JOIN_HEAPS " WHERE c.id = ?", "i",
        selected->capture);
    if (!pm_db_next(store, row))
        return NULL;
    PmCapture *capture = pm_loader_capture(loader, row);
    if (having == PM_HAVING_DUMP)
        pm_loader_add_dump(loader, row, capture);
    if (having == PM_HAVING_WAITS)
        pm_loader_add_waits(loader, row, capture);
    return capture;
}

/* One for each process of a selection of dumps. Its captures without a dump count too. */
static GArray *load_lifetimes(PmStore *store, const PmSelection *selection, PmTimeRange range)
{
    GArray *lifetimes = g_array_new(FALSE, TRUE, sizeof(PmLifetime));
    g_array_set_size(lifetimes, selection->processes->len);
    for (guint i = 0, first = 0, end; i < lifetimes->len; i++, first = end) {
        end = pm_selection_process_end(selection->captures, first);
        const PmServiceMember *process = &g_array_index(selection->processes, PmServiceMember, i);
        sqlite3_stmt *row =
            pm_db_query(store,
                        "SELECT min(time_us), max(time_us), count(*), max(weight) > 1 FROM captures"
                        " WHERE process = ? AND time_us >= ? AND time_us < ?",
                        "iii", g_array_index(selection->captures, PmSelected, first).process,
                        range.since_us, range.until_us);
        if (!pm_db_next(store, row))
            return g_array_set_size(lifetimes, 0);
        g_array_index(lifetimes, PmLifetime, i) = (PmLifetime){process->id,
                                                               process->service,
                                                               process->host,
                                                               sqlite3_column_int64(row, 0),
                                                               sqlite3_column_int64(row, 1),
                                                               sqlite3_column_int64(row, 2),
                                                               sqlite3_column_int(row, 3),
                                                               end - first};
    }
    return lifetimes;
}

/* `life` is NULL but for a heap profile. */
static void add_process(const Reading *reading, const PmSelected *captures, guint count,
                        const PmLifetime *life)
{
    PmGrouping grouping = reading->query->grouping;
    pm_loader_forget_processes(reading->loader);
    for (guint i = 0; i < count; i++) {
        g_autoptr(PmCapture) capture = load_capture(reading->store, reading->loader, &captures[i],
                                                    having_for(reading->query->type));
        if (reading->store->failure || !capture)
            return;
        if (!life)
            pm_profile_add_capture(reading->profile, capture, grouping, reading->pool);
        else if (capture->dump)
            pm_profile_add_lineage_dump(reading->profile, capture,
                                        (PmDumpPlace){i, count, (guint)life->lineage_dumps},
                                        grouping, reading->pool);
    }
}

static void add_selected(const Reading *reading, const PmSelector *selector)
{
    PmStore *store = reading->store;
    PmProfile *profile = reading->profile;
    gboolean is_heap = profile->type == PM_TYPE_HEAP;
    PmTimeRange range = pm_closed_range(&selector->range, &reading->query->range);
    g_auto(PmSelection) selection =
        pm_selection_find(store, reading->loader, selector, range, having_for(profile->type));
    g_autoptr(GArray) lifetimes = is_heap ? load_lifetimes(store, &selection, range) : NULL;
    if (lifetimes)
        profile->replacements = pm_lineages_find(lifetimes);
    g_autoptr(PmAggregator) aggregator = pm_aggregator_create(
        profile->sample_clusters, reading->query->aggregates, selection.processes);
    for (guint i = 0, first = 0, end; i < selection.processes->len && !store->failure;
         i++, first = end) {
        end = pm_selection_process_end(selection.captures, first);
        add_process(reading, &g_array_index(selection.captures, PmSelected, first), end - first,
                    lifetimes ? &g_array_index(lifetimes, PmLifetime, i) : NULL);
        pm_aggregator_take(aggregator, &g_array_index(selection.processes, PmServiceMember, i));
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
    add_selected(&(Reading){store, loader, query, pool, profile}, selector);
    pm_profile_settle(profile);
    return pm_db_end(store, error) ? g_steal_pointer(&profile) : NULL;
}

PmHistory *pm_store_history(PmStore *store, const PmSelector *selector, guint top, PmPool *pool,
                            GError **error)
{
    g_autoptr(PmHistory) history = pm_history_create(top);
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, selector->experiments, PM_TYPE_HEAP);
    pm_db_begin(store, FALSE);
    g_auto(PmSelection) selection = pm_selection_find(
        store, loader, selector, pm_closed_range(&selector->range, NULL), PM_HAVING_FIGURES);
    for (guint i = 0; i < selection.captures->len; i++) {
        g_autoptr(PmCapture) capture = load_capture(
            store, loader, &g_array_index(selection.captures, PmSelected, i), PM_HAVING_FIGURES);
        if (capture)
            pm_history_add(history, capture);
    }
    pm_history_finish(history);
    return pm_db_end(store, error) ? g_steal_pointer(&history) : NULL;
}
