/* Queries on a store of many processes and experiments. */
#include "store_fixture.h"
#include "units.h"

#include "samples.h"
#include "store/sqlite/db.h"
#include "store/sqlite/prune.h"
#include "store/sqlite/query.h"
#include "store/sqlite/write.h"

#include <unistd.h>

enum { CAPTURES = 5000, PROCESSES = 1000, HOSTS = 250, START_US = 1000 };

/* Its samples are in A, then in B and an experiment of its own, and then in A again. */
static PmCapture *make_capture(PmPool *pool, int number)
{
    int process = number % PROCESSES;
    g_autofree char *host = g_strdup_printf("h%03d", process % HOSTS);
    g_autofree char *own = g_strdup_printf("B,e%d", number);
    g_autoptr(json_t) labels =
        json_pack("{ss ss ss}", "host", host, "service", process % 3 ? "shop" : "", "pid", "7");
    g_autoptr(PmOrigin) origin = pm_origin_create(process + 1, 7, "/bin/app", labels);
    PmCapture *capture = pm_capture_create(origin);
    capture->time_us = START_US + number;
    capture->engine = "gdb";
    const char *sets[] = {"A", own, "A"};
    for (guint i = 0; i < G_N_ELEMENTS(sets); i++) {
        PmSample sample = {0,
                           pm_pool_text(pool, "worker"),
                           PM_STATE_RUNNING,
                           pm_pool_text(pool, sets[i]),
                           stack_of(pool, "work|main", TRUE),
                           i + 1};
        g_array_append_val(capture->samples, sample);
    }
    if (number % 100 == 0)
        pm_usage_row(capture->usage, pm_pool_text(pool, "unsampled"))->figure[PM_USAGE_CPU] = 1;
    if (number % 70 == 0)
        pm_capture_add_dump(capture, pm_pool_text(pool, "A,heap"), 1);
    return capture;
}

static int set_up(void **state)
{
    PmPool *pool = pm_pool_create();
    GPtrArray *captures = pm_capture_list_create();
    for (int i = 0; i < CAPTURES; i++)
        g_ptr_array_add(captures, make_capture(pool, i));
    return set_up_store(state, pool, captures);
}

/* Of SQLite's machine, since the last call. */
static gint64 count_steps(PmStore *store)
{
    gint64 steps = 0;
    for (sqlite3_stmt *query = NULL; (query = sqlite3_next_stmt(store->db, query));)
        steps += sqlite3_stmt_status(query, SQLITE_STMTSTATUS_VM_STEP, TRUE);
    return steps;
}

FIXTURE_TEST(the_work_of_a_query_follows_its_narrowest_term, set_up, tear_down)
{
    /* To read even one column of each capture would take more. */
    enum { FEW_STEPS = 4 * CAPTURES };
    const struct {
        const char *source;
        gint64 until_us, captures, samples;
    } cases[] = {
        {"e4321", 0, 1, 2},
        {"B,e17,service=shop", 0, 1, 2},
        {"A,e17", 0, 0, 0},
        {"A,host=h007", 0, 20, 80},
        {"host=h007,service=shop", 0, 15, 90},
        {"host=h007,e8", 0, 0, 0},
        {"A,service=shop", START_US + 9, 6, 24},
        {"unsampled", 0, 50, 0},
    };
    Fixture *fixture = *state;
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(PmSelector) selector = pm_selector_parse(cases[i].source, NULL);
        PmQuery query = {PM_TYPE_CPU, .range.until_us = cases[i].until_us};
        count_steps(fixture->store);
        g_autoptr(PmProfile) profile =
            pm_store_profile(fixture->store, selector, &query, fixture->pool, NULL);
        assert_int_equal(profile->captures, cases[i].captures);
        assert_int_equal(profile->samples, cases[i].samples);
        assert_in_range(count_steps(fixture->store), 1, FEW_STEPS);
    }
}

static void assert_lists_as_the_view(Fixture *fixture)
{
    PmStore *store = fixture->store;
    g_autoptr(GArray) list = pm_store_experiments(store, &(PmTimeRange){0}, fixture->pool, NULL);
    sqlite3_stmt *rows = pm_db_query(store, "SELECT * FROM v_experiments ORDER BY 1", "");
    guint count = 0;
    for (; pm_db_next(store, rows); count++) {
        assert_true(count < list->len);
        const PmExperimentSummary *one = &g_array_index(list, PmExperimentSummary, count);
        const gint64 figures[] = {one->samples, one->hosts, one->first_us, one->last_us,
                                  one->dumps};
        assert_string_equal(one->id, pm_db_text(rows, 0));
        for (int i = 0; i < (int)G_N_ELEMENTS(figures); i++)
            assert_int_equal(figures[i], sqlite3_column_int64(rows, i + 1));
    }
    assert_int_equal(count, list->len);
    assert_true(pm_db_end(store, NULL));
}

FIXTURE_TEST(the_indexes_follow_what_is_added_and_dropped, set_up, tear_down)
{
    Fixture *fixture = *state;
    PmStoreBounds bounds = {.retention = 1000, .max_bytes = G_MAXUINT64};
    assert_lists_as_the_view(fixture);
    assert_true(
        pm_store_prune(fixture->store, &bounds, START_US + CAPTURES - 100, &(PmLosses){0}, NULL));
    assert_int_equal(pm_db_run(fixture->store, "SELECT count(*) FROM captures", ""), 100);
    assert_lists_as_the_view(fixture);
    assert_true(pm_store_prune(fixture->store, &bounds, 1000000, &(PmLosses){0}, NULL));
    assert_int_equal(pm_db_run(fixture->store,
                               "SELECT count(*) FROM (SELECT 1 FROM capture_sets UNION ALL SELECT 1"
                               " FROM set_members UNION ALL SELECT 1 FROM process_labels)",
                               ""),
                     0);
}

FIXTURE_TEST(labels_are_listed_alike_for_many_captures_and_for_few, set_up, tear_down)
{
    Fixture *fixture = *state;
    g_autoptr(json_t) expected =
        json_pack("{s[sss] s[ss]}", "host", "h001", "h002", "h003", "service", "", "shop");
    pm_db_script(fixture->store, "UPDATE captures SET time_us = id + 1000000 WHERE id % 250 = 1");
    const gint64 ends[] = {START_US + 10, START_US + CAPTURES};
    for (gsize i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_autoptr(json_t) labels =
            pm_store_labels(fixture->store, &(PmTimeRange){0, ends[i]}, 3, NULL);
        assert_true(json_equal(labels, expected));
    }
}
