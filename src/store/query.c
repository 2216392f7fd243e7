#include "store/query.h"

#include "profile/experiments.h"
#include "store/db.h"
#include "store/loader.h"

/* The joins are in this order so that rows come process by process and capture by capture. */
static const char select_samples[] =
    "SELECT p.id, c.id, c.seconds, s.stack, s.state, s.count"
    " FROM processes p CROSS JOIN captures c ON c.process = p.id"
    " CROSS JOIN samples s ON s.capture = c.id"
    " WHERE NOT EXISTS (SELECT key, value FROM json_each(?1)"
    "                   EXCEPT SELECT key, value FROM json_each(p.labels))"
    " AND +s.experiment_set IN (SELECT id FROM experiment_sets e WHERE NOT EXISTS"
    "     (SELECT value FROM json_each(?2) EXCEPT SELECT value FROM json_each(e.experiments)))"
    " ORDER BY p.id, c.time_us";

static void add_rows(PmStore *store, sqlite3_stmt *query, PmLoader *loader, PmProfile *profile)
{
    gint64 process = 0, capture = 0;
    while (pm_db_next(store, query)) {
        profile->processes += sqlite3_column_int64(query, 0) != process;
        profile->captures += sqlite3_column_int64(query, 1) != capture;
        process = sqlite3_column_int64(query, 0);
        capture = sqlite3_column_int64(query, 1);
        PmEntry entry = {.samples = sqlite3_column_int64(query, 5)};
        if (!pm_type_includes(profile->type, (PmState)sqlite3_column_int(query, 4))) {
            profile->left_out += entry.samples;
            continue;
        }
        entry.stack = pm_loader_stack(loader, sqlite3_column_int64(query, 3));
        entry.seconds = (double)entry.samples * sqlite3_column_double(query, 2);
        pm_profile_add(profile, &entry);
    }
}

PmProfile *pm_store_profile(PmStore *store, const PmSelector *selector, PmType type, PmPool *pool,
                            GError **error)
{
    g_autoptr(json_t) ids = pm_experiments_to_json(selector->experiments);
    g_autoptr(GString) experiments = pm_json_compact(ids);
    g_autoptr(GString) labels = pm_json_compact(selector->labels);
    g_autoptr(PmProfile) profile = pm_profile_create(type);
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool);
    pm_db_begin(store, FALSE);
    add_rows(store, pm_db_query(store, select_samples, "tt", labels->str, experiments->str), loader,
             profile);
    return pm_db_end(store, error) ? g_steal_pointer(&profile) : NULL;
}

GArray *pm_store_experiments(PmStore *store, PmPool *pool, GError **error)
{
    g_autoptr(GArray) summaries = g_array_new(FALSE, FALSE, sizeof(PmExperimentSummary));
    sqlite3_stmt *query = pm_db_query(
        store, "SELECT experiment, samples, hosts, first_us, last_us FROM v_experiments ORDER BY 1",
        "");
    while (pm_db_next(store, query)) {
        PmExperimentSummary summary = {
            pm_pool_text(pool, pm_db_text(query, 0)), sqlite3_column_int64(query, 1),
            sqlite3_column_int64(query, 2), sqlite3_column_int64(query, 3),
            sqlite3_column_int64(query, 4)};
        g_array_append_val(summaries, summary);
    }
    return pm_db_end(store, error) ? g_steal_pointer(&summaries) : NULL;
}
