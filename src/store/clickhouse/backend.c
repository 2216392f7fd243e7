#include "store/clickhouse/backend.h"

#include "base/error.h"
#include "base/log.h"
#include "net/secret.h"
#include "store/clickhouse/known_ids.h"
#include "store/clickhouse/read.h"
#include "store/clickhouse/schema.h"

#include <string.h>

#define CHECK_LIMIT (2 * PM_SECOND)
#define UPKEEP_LIMIT (30 * PM_SECOND)

/* Each insert makes a part that ClickHouse must merge. */
#define INSERT_GAP (250 * PM_MILLISECOND)

enum { MAX_SHARDS = 256, MAX_NAME = 64 };

typedef struct {
    PmChShard *shards;
    gint64 horizon_us;
} Pruning;

static gboolean prune_shard(guint index, void *data, GError **error)
{
    const Pruning *pruning = data;
    g_auto(PmChLink) link = pm_ch_connect(&pruning->shards[index], UPKEEP_LIMIT);
    return pm_ch_prune(&link, pruning->horizon_us, error);
}

static gboolean prune(PmBackend *backend, gint64 retention, gint64 now_us, GError **error)
{
    Pruning pruning = {pm_ch_shards(backend), now_us - pm_microseconds(retention)};
    return pm_ch_in_parallel(pruning.shards->count, prune_shard, &pruning, error);
}

static gboolean check_shard(guint index, void *shards, GError **error)
{
    g_auto(PmChLink) link = pm_ch_connect((PmChShard *)shards + index, CHECK_LIMIT);
    return pm_ch_prepare(&link, error) &&
           pm_ch_run(&link, "SELECT day FROM captures WHERE day = 0 LIMIT 1", error);
}

static gboolean check(PmBackend *backend, GError **error)
{
    return pm_ch_in_parallel(pm_ch_shards(backend)->count, check_shard, pm_ch_shards(backend),
                             error);
}

static void close_backend(PmBackend *backend)
{
    for (guint i = 0; i < pm_ch_shards(backend)->count; i++)
        pm_ch_known_destroy(pm_ch_shards(backend)[i].known);
    g_string_chunk_free(((PmChBackend *)backend)->texts);
    g_free(pm_ch_shards(backend));
    g_free(backend->place);
    g_free(backend);
}

void pm_clickhouse_settings_deinit(PmClickHouseSettings *settings)
{
    g_strfreev(settings->urls);
    g_free(settings->database);
    g_free(settings->user);
    g_free(settings->password_file);
    g_free(settings->ca_file);
}

static gboolean check_settings(const PmClickHouseSettings *settings, GError **error)
{
    const char *name = settings->database;
    if (name && (!*name || strlen(name) > MAX_NAME ||
                 name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")]))
        return pm_fail(error, PM_ERROR_USAGE,
                       "a database's name must be 1 to %d letters, digits or '_'", MAX_NAME);
    if (g_strv_length(settings->urls) > MAX_SHARDS)
        return pm_fail(error, PM_ERROR_USAGE, "there can be at most %d shards", MAX_SHARDS);
    for (char **url = settings->urls; *url; url++) {
        if (!pm_http_check_url(*url, "http://127.0.0.1:8123", error))
            return FALSE;
        if (g_strv_contains((const char *const *)url + 1, *url))
            return pm_fail(error, PM_ERROR_USAGE, "the shard %s is given twice", *url);
    }
    return pm_http_check_ca_file(settings->ca_file, error);
}

static const char *keep(PmChBackend *store, const char *text)
{
    return text ? g_string_chunk_insert_const(store->texts, text) : NULL;
}

static PmChBackend *create(const PmClickHouseSettings *settings, const char *password)
{
    guint count = g_strv_length(settings->urls);
    PmChBackend *store = g_new(PmChBackend, 1);
    *store = (PmChBackend){{NULL, pm_ch_add, prune, check, pm_ch_profile, pm_ch_history,
                            pm_ch_experiments, pm_ch_labels, close_backend, INSERT_GAP},
                           g_new(PmChShard, count),
                           g_string_chunk_new(MAX_NAME)};
    const char *database = keep(store, settings->database ? settings->database : "pmprof");
    PmHttpSettings access = {.ca_file = keep(store, settings->ca_file),
                             .user = keep(store, settings->user ? settings->user : "default"),
                             .password = keep(store, password),
                             .ca_option = "--clickhouse-ca-file"};
    for (guint i = 0; i < count; i++)
        store->shards[i] =
            (PmChShard){keep(store, settings->urls[i]), database, access, i + 1, count,
                        .known = pm_ch_known_create()};
    g_autofree char *urls = g_strjoinv(", ", settings->urls);
    store->backend.place = g_strdup_printf("%s in ClickHouse at %s", database, urls);
    return store;
}

/* A second try is for a collector that starts beside another, and meets its incomplete tables. */
static gboolean prepare_shard(PmChShard *shard, GError **error)
{
    g_auto(PmChLink) link = pm_ch_connect(shard, UPKEEP_LIMIT);
    if (pm_ch_prepare(&link, NULL))
        return TRUE;
    pm_sleep(INSERT_GAP);
    return pm_ch_prepare(&link, error);
}

static gboolean prepare(PmChShard *shards, GError **error)
{
    for (guint i = 0, down = 0; i < shards->count; i++) {
        g_autoptr(GError) problem = NULL;
        if (prepare_shard(&shards[i], &problem))
            continue;
        if (!pm_error_is(problem, PM_ERROR_UNAVAILABLE) || ++down == shards->count) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return FALSE;
        }
        pm_log("shard %u is down: %s", i + 1, problem->message);
    }
    return TRUE;
}

PmBackend *pm_backend_open_clickhouse(const PmClickHouseSettings *settings, GError **error)
{
    g_autofree char *password = NULL;
    if (!check_settings(settings, error) ||
        !pm_secret_load(settings->password_file, "PMPROF_CLICKHOUSE_PASSWORD", &password, error))
        return NULL;
    g_autoptr(PmBackend) backend = &create(settings, password)->backend;
    return prepare(pm_ch_shards(backend), error) ? g_steal_pointer(&backend) : NULL;
}
