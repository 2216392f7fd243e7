#include "store_fixture.h"
#include "units.h"

#include "formats/folded.h"
#include "protocol/batch.h"
#include "samples.h"
#include "store/sqlite/db.h"
#include "store/sqlite/migrate.h"
#include "store/sqlite/prune.h"
#include "store/sqlite/query.h"
#include "store/sqlite/spool.h"
#include "store/sqlite/write.h"

#include <unistd.h>

static int set_up(void **state)
{
    PmPool *pool = pm_pool_create();
    return set_up_store(state, pool, random_captures(pool, 1, 1000));
}

static GString *fold_captures(const GPtrArray *captures, PmPool *pool)
{
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_CPU);
    for (guint i = 0; i < captures->len; i++)
        pm_profile_add_capture(profile, captures->pdata[i], PM_GROUP_NONE, pool);
    GString *out = g_string_new(NULL);
    pm_folded_write(out, profile, FALSE);
    return out;
}

FIXTURE_TEST(a_query_gives_back_what_was_stored_once, set_up, tear_down)
{
    Fixture *fixture = *state;
    guint added;
    assert_true(pm_store_add(fixture->store, fixture->captures, &added, NULL));
    assert_int_equal(added, 0);
    g_autoptr(PmSelector) selector = pm_selector_parse("A,host=web1", NULL);
    g_autoptr(PmProfile) profile =
        pm_store_profile(fixture->store, selector, &(PmQuery){PM_TYPE_CPU}, fixture->pool, NULL);
    g_autoptr(GString) stored = g_string_new(NULL);
    pm_folded_write(stored, profile, FALSE);
    g_autoptr(GString) expected = fold_captures(fixture->captures, fixture->pool);
    assert_string_equal(stored->str, expected->str);
    assert_int_equal(profile->captures, 1000);
}

FIXTURE_TEST(batches_are_bounded_stable_and_cover_everything, set_up, tear_down)
{
    Fixture *fixture = *state;
    g_autoptr(GPtrArray) all = pm_capture_list_create();
    int batches = 0;
    for (gint64 mark, same_mark;; batches++) {
        g_autoptr(GPtrArray) batch = pm_spool_next(fixture->store, "c", fixture->pool, &mark, NULL);
        if (batch->len == 0)
            break;
        g_autoptr(GPtrArray) again =
            pm_spool_next(fixture->store, "c", fixture->pool, &same_mark, NULL);
        assert_true(pm_batch_id(batch) == pm_batch_id(again) && mark == same_mark);
        assert_true(pm_spool_acknowledge(fixture->store, "c", mark, NULL));
        g_ptr_array_extend_and_steal(all, g_steal_pointer(&batch));
    }
    assert_true(batches > 1);
    g_autoptr(GString) sent = fold_captures(all, fixture->pool);
    g_autoptr(GString) expected = fold_captures(fixture->captures, fixture->pool);
    assert_string_equal(sent->str, expected->str);
}

FIXTURE_TEST(only_unsent_captures_count_as_lost, set_up, tear_down)
{
    Fixture *fixture = *state;
    gint64 mark;
    g_autoptr(GPtrArray) batch = pm_spool_next(fixture->store, "c", fixture->pool, &mark, NULL);
    assert_true(pm_spool_acknowledge(fixture->store, "c", mark, NULL));
    PmLosses losses;
    assert_true(
        pm_store_prune(fixture->store, &(PmStoreBounds){1000, G_MAXINT}, 9000, &losses, NULL));
    assert_int_equal(losses.captures, 1000 - batch->len);
    assert_int_equal(pm_db_run(fixture->store,
                               "SELECT count(*) FROM (SELECT id FROM locations UNION ALL SELECT id "
                               "FROM functions UNION ALL SELECT id FROM callers)",
                               ""),
                     0);
}

/* Acknowledges up to `most` batches, and returns how many captures they had. */
static guint send_to(Fixture *fixture, const char *destination, guint most)
{
    guint sent = 0;
    for (gint64 mark; most > 0; most--) {
        g_autoptr(GPtrArray) batch =
            pm_spool_next(fixture->store, destination, fixture->pool, &mark, NULL);
        if (batch->len == 0)
            break;
        assert_true(pm_spool_acknowledge(fixture->store, destination, mark, NULL));
        sent += batch->len;
    }
    return sent;
}

/* Sets aside up to `most` captures of the open batch, and returns how many. */
static guint refuse(Fixture *fixture, const char *destination, guint most)
{
    g_autoptr(GPtrArray) batch =
        pm_spool_next(fixture->store, destination, fixture->pool, &(gint64){0}, NULL);
    g_ptr_array_set_size(batch, (int)MIN(batch->len, most));
    assert_true(pm_spool_set_aside(fixture->store, destination, batch, "no", NULL));
    return batch->len;
}

static gint64 count_captures(Fixture *fixture)
{
    return pm_db_run(fixture->store, "SELECT count(*) FROM captures", "");
}

FIXTURE_TEST(what_is_set_aside_blocks_nothing_and_is_sent_once_on_a_retry, set_up, tear_down)
{
    Fixture *fixture = *state;
    guint refused = refuse(fixture, "c", G_MAXUINT);
    refused += refuse(fixture, "c", 3);
    PmBacklog backlog;
    assert_true(pm_spool_backlog(fixture->store, "c", &backlog, NULL));
    assert_true(backlog.set_aside == refused && backlog.waiting == 1000 - refused);

    /* The last three are of a batch that is still open. */
    assert_true(pm_spool_retry(fixture->store, "c", NULL));
    assert_int_equal(refuse(fixture, "c", 1), 1);
    assert_int_equal(send_to(fixture, "c", G_MAXUINT), 999);
    assert_true(pm_spool_backlog(fixture->store, "c", &backlog, NULL));
    assert_true(backlog.set_aside == 1 && backlog.waiting == 0);
    assert_int_equal(send_to(fixture, "other", G_MAXUINT), 1000);
    assert_int_equal(pm_db_run(fixture->store, "PRAGMA user_version", ""), 2);
}

FIXTURE_TEST(a_capture_is_lost_if_any_destination_in_use_lacks_it, set_up, tear_down)
{
    Fixture *fixture = *state;
    refuse(fixture, "former", 5);
    refuse(fixture, "fast", 2);
    send_to(fixture, "fast", G_MAXUINT);
    guint everywhere = send_to(fixture, "slow", 1) - 2;
    PmLosses losses;

    PmStoreBounds bounds = {1000, G_MAXINT, (const char *[]){"fast", "new", NULL}, TRUE};
    assert_true(pm_store_prune(fixture->store, &bounds, 9000, &losses, NULL));
    assert_int_equal(count_captures(fixture), 1000);
    bounds.destinations = (const char *[]){"fast", "slow", NULL};
    assert_true(pm_store_prune(fixture->store, &bounds, 9000, &losses, NULL));
    assert_true(count_captures(fixture) == 1000 - everywhere && losses.captures == 0);

    gint64 samples = pm_db_run(fixture->store, "SELECT sum(count) FROM samples", "");
    bounds.spares_unsent = FALSE;
    assert_true(pm_store_prune(fixture->store, &bounds, 9000, &losses, NULL));
    assert_true(losses.captures == 1000 - everywhere && losses.samples == samples);
}

FIXTURE_TEST(size_drops_what_came_first_though_the_clock_went_back, set_up, tear_down)
{
    Fixture *fixture = *state;
    pm_db_script(fixture->store, "UPDATE captures SET time_us = 1000000 - id");
    guint64 size = (guint64)pm_db_run(
        fixture->store, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "");
    assert_true(pm_store_prune(fixture->store, &(PmStoreBounds){0, size * 9 / 10}, 0,
                               &(PmLosses){0}, NULL));
    assert_in_range(count_captures(fixture), 1, 999);
    assert_int_equal(pm_db_run(fixture->store, "SELECT min(id) FROM captures", ""),
                     1001 - count_captures(fixture));
}

/* The store holds exactly `kept`, and nothing that they do not use. */
static void assert_holds_only(Fixture *fixture, const GPtrArray *kept)
{
    g_autoptr(PmSelector) selector = pm_selector_parse("host=web1", NULL);
    g_autoptr(PmProfile) profile =
        pm_store_profile(fixture->store, selector, &(PmQuery){PM_TYPE_CPU}, fixture->pool, NULL);
    assert_non_null(profile);
    g_autoptr(GString) stored = g_string_new(NULL);
    pm_folded_write(stored, profile, FALSE);
    g_autoptr(GString) expected = fold_captures(kept, fixture->pool);
    assert_string_equal(stored->str, expected->str);
    assert_int_equal(pm_db_run(fixture->store, "SELECT count(*) FROM pragma_foreign_key_check", ""),
                     0);
    assert_in_range(pm_db_run(fixture->store, "SELECT count(*) FROM stacks", ""), 1,
                    pm_db_run(fixture->store, "SELECT count(*) FROM samples", ""));
}

/* Captures that use the stacks of dropped ones arrive between the steps. */
static void prune_among_uploads(Fixture *fixture, PmStore *writer)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    guint steps = 0;
    for (gboolean has_more = TRUE; has_more; steps++) {
        assert_true(pm_store_prune_some(fixture->store, 1000, 9000, 0, &has_more, NULL));
        if (steps % 2 == 0)
            continue;
        g_autoptr(GPtrArray) upload = g_ptr_array_new();
        PmCapture *capture = fixture->captures->pdata[steps];
        capture->time_us = 9000 + steps;
        g_ptr_array_add(upload, capture);
        g_ptr_array_add(kept, capture);
        assert_true(pm_store_add(writer, upload, NULL, NULL));
    }
    assert_in_range(steps, 30, 200);
    assert_int_equal(count_captures(fixture), kept->len);
    assert_holds_only(fixture, kept);
}

FIXTURE_TEST(pruning_in_steps_keeps_what_arrives_meanwhile, set_up, tear_down)
{
    prune_among_uploads(*state, ((Fixture *)*state)->store);
}

FIXTURE_TEST(pruning_in_steps_ends_beside_another_writer, set_up, tear_down)
{
    g_autoptr(PmStore) other = pm_store_open(((Fixture *)*state)->path, PM_STORE_WRITE, NULL);
    prune_among_uploads(*state, other);
}

static PmCapture *lone_dump(Fixture *fixture, gint64 time_us)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_ptr_array_add(frames, (void *)pm_pool_frame(fixture->pool, &(PmFrame){"only_allocates"}));
    const PmStack *stack = pm_pool_stack(fixture->pool, frames, TRUE);
    PmCapture *capture = pm_capture_create(((PmCapture *)fixture->captures->pdata[0])->origin);
    capture->time_us = time_us;
    capture->engine = "jemalloc";
    PmHeapDump *dump = pm_capture_add_dump(capture, "H", 4096);
    pm_heap_dump_add(dump, stack, 0.3, 99.6);
    pm_heap_dump_add(dump, stack, 2, 200);
    return capture;
}

FIXTURE_TEST(a_dump_outlasts_pruning_and_is_sent, set_up, tear_down)
{
    Fixture *fixture = *state;
    g_autoptr(GPtrArray) dumps = pm_capture_list_create();
    g_ptr_array_add(dumps, lone_dump(fixture, 9000));
    assert_true(pm_store_add(fixture->store, dumps, NULL, NULL));
    PmStoreBounds bounds = {1000, G_MAXINT};
    assert_true(pm_store_prune(fixture->store, &bounds, 9000, &(PmLosses){0}, NULL));

    gint64 mark;
    g_autoptr(GPtrArray) batch = pm_spool_next(fixture->store, "c", fixture->pool, &mark, NULL);
    g_autoptr(json_t) document = pm_batch_encode(batch);
    g_autoptr(GPtrArray) received = pm_batch_decode(document, fixture->pool, &(PmId){0}, NULL);
    assert_int_equal(received->len, 1);
    const PmHeapDump *dump = ((PmCapture *)received->pdata[0])->dump;
    const PmAllocation *live = &g_array_index(dump->allocations, PmAllocation, 0);
    assert_string_equal(dump->experiments, "H");
    assert_string_equal(live->stack->frames[0]->function, "only_allocates");
    assert_true(dump->sample_bytes == 4096 && live->objects == 3 && live->bytes == 300);

    assert_true(pm_store_prune(fixture->store, &bounds, 99000, &(PmLosses){0}, NULL));
    assert_int_equal(pm_db_run(fixture->store, "SELECT count(*) FROM stacks", ""), 0);
}

FIXTURE_TEST(a_migration_happens_whole_or_not_at_all, set_up, tear_down)
{
    Fixture *fixture = *state;
    const char *scripts[] = {"never run", "never run", "ALTER TABLE captures ADD note", "nonsense",
                             NULL};
    assert_false(pm_store_migrate(fixture->store, scripts, NULL));
    assert_int_equal(pm_db_run(fixture->store, "PRAGMA user_version", ""), 2);
    scripts[3] = "UPDATE captures SET note = 1";
    assert_true(pm_store_migrate(fixture->store, scripts, NULL));
    assert_int_equal(pm_db_run(fixture->store, "PRAGMA user_version", ""), 4);
    assert_int_equal(pm_db_run(fixture->store, "SELECT sum(note) FROM captures", ""), 1000);
    assert_null(pm_store_open(fixture->path, PM_STORE_READ, NULL));
}
