#include "store/clickhouse/backend.h"

#include "base/error.h"
#include "base/log.h"
#include "net/secret.h"
#include "store/clickhouse/known_ids.h"
#include "store/clickhouse/marks.h"
#include "store/clickhouse/read.h"
#include "store/clickhouse/retention.h"
#include "store/clickhouse/session.h"
#include "store/clickhouse/sql.h"

#include <string.h>

#define CHECK_LIMIT (2 * PM_SECOND)

/* Each insert makes a part that ClickHouse must merge. */
#define INSERT_GAP (250 * PM_MILLISECOND)

enum { MAX_URLS = 256, MAX_NAME = 64 };

static gboolean check(PmBackend *backend, GError **error)
{
    g_auto(PmChSession) session = pm_ch_session_open(backend, CHECK_LIMIT);
    return pm_ch_session_ask(&session,
                             "SELECT [time_us], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
                             " FROM captures WHERE day = 0 AND time_us < 0",
                             pm_ch_add_first, &(gint64){0}, error);
}

static void close_backend(PmBackend *backend)
{
    PmChStore *store = (PmChStore *)backend;
    pm_ch_known_destroy(store->known);
    g_mutex_clear(&store->preparing);
    g_string_chunk_free(store->texts);
    g_free(store->servers);
    g_free(backend->place);
    g_free(backend);
}

void pm_clickhouse_settings_deinit(PmClickHouseSettings *settings)
{
    g_strfreev(settings->urls);
    g_free(settings->cluster);
    g_free(settings->database);
    g_free(settings->user);
    g_free(settings->password_file);
    g_free(settings->ca_file);
    g_strfreev(settings->import_urls);
    g_free(settings->import_database);
}

static gboolean check_name(const char *name, const char *of, GError **error)
{
    return !name ||
           (strlen(name) <= MAX_NAME &&
            !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")]) ||
           pm_fail(error, PM_ERROR_USAGE, "a %s's name must be 1 to %d letters, digits, '_' or '-'",
                   of, MAX_NAME);
}

static gboolean check_urls(char **urls, GError **error)
{
    if (urls && g_strv_length(urls) > MAX_URLS)
        return pm_fail(error, PM_ERROR_USAGE, "there can be at most %d servers", MAX_URLS);
    for (char **url = urls; url && *url; url++) {
        if (!pm_http_check_url(*url, "http://127.0.0.1:8123", error))
            return FALSE;
        if (g_strv_contains((const char *const *)url + 1, *url))
            return pm_fail(error, PM_ERROR_USAGE, "the server %s is given twice", *url);
    }
    return TRUE;
}

static gboolean check_settings(const PmClickHouseSettings *settings, GError **error)
{
    return check_name(settings->database, "database", error) &&
           check_name(settings->import_database, "database", error) &&
           check_name(settings->cluster, "cluster", error) && check_urls(settings->urls, error) &&
           check_urls(settings->import_urls, error) &&
           (settings->cluster || !settings->urls[1] ||
            pm_fail(error, PM_ERROR_USAGE,
                    "several --clickhouse URLs need --clickhouse-cluster, since the "
                    "collector no longer makes shards of them.\n" PM_CH_IMPORT_FIX)) &&
           pm_http_check_ca_file(settings->ca_file, error);
}

static const char *keep(PmChStore *store, const char *text)
{
    return text ? g_string_chunk_insert_const(store->texts, text) : NULL;
}

static PmChStore *create(const PmClickHouseSettings *settings, const char *password)
{
    guint count = g_strv_length(settings->urls);
    PmChStore *store = g_new(PmChStore, 1);
    *store =
        (PmChStore){{NULL, pm_ch_add, pm_ch_prune, check, pm_ch_profile, pm_ch_history,
                     pm_ch_timeline, pm_ch_experiments, pm_ch_labels, close_backend, INSERT_GAP},
                    .servers = g_new(PmChServer, count),
                    count,
                    .known = pm_ch_known_create(),
                    g_string_chunk_new(MAX_NAME)};
    g_mutex_init(&store->preparing);
    store->place = (PmChPlace){keep(store, settings->database ?: PM_CH_USUAL_DATABASE),
                               keep(store, settings->cluster),
                               {.ca_file = keep(store, settings->ca_file),
                                .user = keep(store, settings->user ?: "default"),
                                .password = keep(store, password),
                                .ca_option = "--clickhouse-ca-file"}};
    for (guint i = 0; i < count; i++)
        store->servers[i] = (PmChServer){&store->place, keep(store, settings->urls[i])};
    g_autofree char *urls = g_strjoinv(", ", settings->urls);
    store->backend.place = g_strdup_printf("%s in ClickHouse at %s", store->place.database, urls);
    return store;
}

/* A second try is for a collector that starts beside another, and meets its incomplete tables. */
static gboolean prepare_server(PmChStore *store, PmChServer *server, GError **error)
{
    g_auto(PmChLink) link = pm_ch_connect(server, CHECK_LIMIT);
    g_autoptr(GError) problem = NULL;
    if (pm_ch_session_prepare(store, &link, &problem))
        return TRUE;
    if (pm_error_is(problem, PM_ERROR_DENIED)) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return FALSE;
    }
    pm_sleep(INSERT_GAP);
    return pm_ch_session_prepare(store, &link, error);
}

static gboolean prepare(PmChStore *store, GError **error)
{
    for (guint i = 0, down = 0; i < store->count; i++) {
        g_autoptr(GError) problem = NULL;
        if (prepare_server(store, &store->servers[i], &problem))
            continue;
        if (!pm_error_is(problem, PM_ERROR_UNAVAILABLE) || ++down == store->count) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return FALSE;
        }
        pm_log("going on without an entry point: %s", problem->message);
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
    return prepare((PmChStore *)backend, error) ? g_steal_pointer(&backend) : NULL;
}
