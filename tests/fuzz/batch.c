/* Batches, as a collector takes them: decoded, stored, and asked for again. */
#include "profiles.h"

#include "base/quick_json.h"
#include "protocol/batch.h"
#include "store/sqlite/query.h"
#include "store/sqlite/write.h"

#include <glib/gstdio.h>
#include <math.h>

static void check_encoding(const GPtrArray *captures, PmPool *pool)
{
    PmId id;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) encoded = pm_batch_encode(captures);
    g_autoptr(GPtrArray) again = pm_batch_decode(encoded, pool, &id, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(again->len, ==, captures->len);
}

/* Each process's captures must be in time's order. */
static void add_dumps(PmProfile *profile, const GPtrArray *captures, PmGrouping grouping,
                      PmPool *pool)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autofree guint *places = g_new(guint, captures->len);
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        places[i] = GPOINTER_TO_UINT(g_hash_table_lookup(counts, &capture->origin->id));
        if (capture->dump)
            g_hash_table_insert(counts, &capture->origin->id, GUINT_TO_POINTER(places[i] + 1));
    }
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, &capture->origin->id));
        if (capture->dump)
            pm_profile_add_dump(profile, capture, places[i], count, grouping, pool);
    }
}

static PmProfile *add_up(const GPtrArray *captures, const PmQuery *query, PmPool *pool)
{
    PmProfile *profile = pm_query_create_profile(query);
    if (query->type == PM_TYPE_HEAP)
        add_dumps(profile, captures, query->grouping, pool);
    for (guint i = 0; query->type != PM_TYPE_HEAP && i < captures->len; i++)
        pm_profile_add_capture(profile, captures->pdata[i], query->grouping, pool);
    return profile;
}

static void check_store(PmStore *store, const GPtrArray *captures, PmPool *pool, size_t size)
{
    guint added, again;
    g_autoptr(GError) error = NULL;
    g_assert_true(pm_store_add(store, captures, &added, NULL));
    g_assert_true(pm_store_add(store, captures, &again, NULL));
    g_assert_cmpuint(again, ==, 0);
    g_autoptr(PmSelector) all = pm_selector_parse(NULL, NULL);
    for (PmType type = 0; type < PM_TYPE_UNSTATED; type++) {
        PmQuery query = {type, .with_sample_clusters = TRUE};
        g_autoptr(PmProfile) stored = pm_store_profile(store, all, &query, pool, &error);
        g_assert_no_error(error);
        g_autoptr(PmProfile) expected = add_up(captures, &query, pool);
        /* Of two captures with one process and time, a store keeps the first. */
        if (added == captures->len)
            g_assert_cmpfloat(fabs(stored->value - expected->value), <=, 1e-9 * expected->value);
        if (stored->samples > 0)
            fuzz_use_profile(stored, pool, size);
    }
    g_autoptr(PmHistory) history = pm_store_history(store, all, PM_USUAL_PROCESSES, pool, &error);
    g_assert_no_error(error);
    fuzz_use_history(history, size);
    g_autoptr(GArray) experiments = pm_store_experiments(store, &all->range, pool, &error);
    g_assert_no_error(error);
}

static void try_store(const GPtrArray *captures, PmPool *pool, size_t size)
{
    /* Where a commit waits for no disk. */
    char folder[] = "/dev/shm/pmprof-fuzz-XXXXXX";
    g_assert_nonnull(g_mkdtemp(folder));
    g_autofree char *path = g_build_filename(folder, "db", NULL);
    g_autoptr(GError) error = NULL;
    PmStore *store = pm_store_open(path, PM_STORE_WRITE, &error);
    g_assert_no_error(error);
    check_store(store, captures, pool, size);
    pm_store_close(store);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *file = g_build_filename(folder, name, NULL);
        g_remove(file);
    }
    g_rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PmId id;
    g_autoptr(PmPool) pool = pm_pool_create();
    pm_json_parsed_size((const char *)data, size);
    g_autoptr(json_t) document = pm_json_parse((const char *)data, size, NULL);
    g_autoptr(json_t) quick = pm_json_parse_quickly((const char *)data, size, NULL);
    g_assert_true(document ? json_equal(document, quick) : !quick);
    g_autoptr(GPtrArray) captures = document ? pm_batch_decode(document, pool, &id, NULL) : NULL;
    if (!captures)
        return 0;
    check_encoding(captures, pool);
    if (fuzz_takes(size, 0, 7))
        try_store(captures, pool, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return fuzz_mutate_json(data, size, max_size, seed);
}
