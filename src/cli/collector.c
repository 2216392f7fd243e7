#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/options.h"
#include "cli/values.h"
#include "collector/server.h"
#include "net/listen.h"
#include "render/text/source_files.h"
#include "store/clickhouse/backend.h"
#include "store/clickhouse/import.h"
#include "store/sqlite/store.h"

#include <signal.h>
#include <string.h>

enum { MOST_CONNECTIONS = 100000, MOST_IDLE_SECONDS = 3600 };

typedef struct {
    char *listen;
    char *token_file; /* stands for both files of tokens */
    PmCredentialFiles files;
    gboolean allow_anonymous;
    char **host_names;
    PmLimits limits;
    char *db;
    char **debug_dirs, **source_dirs;
    double changes_share;
    PmClickHouseSettings clickhouse;
    gint64 retention; /* 0 keeps everything */
} Settings;

#define AT(field) offsetof(Settings, field)

static const PmOption options[] = {
    {"listen", "ADDRESS", pm_parse_text, AT(listen),
     "HOST:PORT, or a port of 127.0.0.1; port 0 takes a free one (default 127.0.0.1:4680)"},
    {"retention", "DURATION", pm_parse_duration, AT(retention),
     "Drop captures older than this, such as 30d (default: keep all)"},
    {"debug-dir", "DIR", pm_parse_texts, AT(debug_dirs),
     "Name stripped builds from the debug files that are or get put here; may be repeated"},
    {"source-dir", "DIR", pm_parse_texts, AT(source_dirs),
     "Show readers the source from here beside a function's lines; may be repeated"},
    {"changes-cpu", "PERCENT", pm_parse_threshold, AT(changes_share),
     "Look for lasting changes in each service with this share of one core; 0 turns it off "
     "(default 5)"},
    {0},
};

static const PmOption store_options[] = {
    {"db", "FILE", pm_parse_text, AT(db),
     "The store (default $PMPROF_DB, or the user's usual one)"},
    {"clickhouse", "URL", pm_parse_texts, AT(clickhouse.urls),
     "Use this ClickHouse server instead; for a cluster, repeat it for each entry point"},
    {"clickhouse-cluster", "NAME", pm_parse_text, AT(clickhouse.cluster),
     "Keep replicated tables on this cluster of ClickHouse's"},
    {"clickhouse-database", "NAME", pm_parse_text, AT(clickhouse.database),
     "The database (default pmprof)"},
    {"clickhouse-user", "NAME", pm_parse_text, AT(clickhouse.user),
     "The user there (default 'default')"},
    {"clickhouse-password-file", "FILE", pm_parse_text, AT(clickhouse.password_file),
     "Holds the password (default: the value of $PMPROF_CLICKHOUSE_PASSWORD)"},
    {"clickhouse-ca-file", "FILE", pm_parse_text, AT(clickhouse.ca_file),
     "Trust these certificate authorities for https, and not the system's"},
    {"clickhouse-import", "URL", pm_parse_texts, AT(clickhouse.import_urls),
     "Copy the store on this server into that one, and exit; repeat it for each of its shards"},
    {"clickhouse-import-database", "NAME", pm_parse_text, AT(clickhouse.import_database),
     "The database to copy (default pmprof)"},
    {0},
};

static const PmOption access_options[] = {
    {"upload-token-file", "FILE", pm_parse_text, AT(files.upload_tokens),
     "The tokens that may upload, one on each line"},
    {"read-token-file", "FILE", pm_parse_text, AT(files.read_tokens),
     "The tokens that may read, one on each line"},
    {"token-file", "FILE", pm_parse_text, AT(token_file),
     "The tokens that may do both, in place of those two files"},
    {"allow-anonymous", NULL, pm_parse_switch, AT(allow_anonymous),
     "On any address, let anyone do what has no token file"},
    {"allow-host", "NAME", pm_parse_texts, AT(host_names),
     "On loopback without tokens, answer to this host name too; may be repeated"},
    {"tls-cert", "FILE", pm_parse_text, AT(files.certificate),
     "Serve https with this PEM certificate and its chain"},
    {"tls-key", "FILE", pm_parse_text, AT(files.key), "The certificate's PEM key"},
    {0},
};

static const PmOption limit_options[] = {
    {"max-connections", "N", pm_parse_count, AT(limits.connections),
     "Refuse connections beyond this many (default 1000)"},
    {"max-queries", "N", pm_parse_count, AT(limits.queries),
     "Run this many queries at once (default 4)"},
    {"idle-timeout", "DURATION", pm_parse_duration, AT(limits.idle_time),
     "End a connection that is silent for this long (default 30s)"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-collector",
    .intro = "Examples:\n"
             "  pmprof-collector --db fleet.db\n"
             "  pmprof-collector --listen 0.0.0.0:4680 --db fleet.db --retention 30d \\\n"
             "      --upload-token-file upload.token --read-token-file read.token \\\n"
             "      --tls-cert cert.pem --tls-key key.pem\n\n"
             "Receives the uploads of pmprof-daemon, answers pmprof-diff --server, and\n"
             "serves the web page. SIGHUP rereads the tokens and the certificate.",
    .groups = (const PmOptionGroup[]){{NULL, options, 0},
                                      {"Store:", store_options, 0},
                                      {"Access:", access_options, 0},
                                      {"Limits:", limit_options, 0},
                                      {0}},
};

static gboolean settle_tokens(Settings *settings, GError **error)
{
    PmCredentialFiles *files = &settings->files;
    if (!settings->token_file)
        return TRUE;
    if (files->upload_tokens || files->read_tokens)
        return pm_fail(error, PM_ERROR_USAGE,
                       "give --token-file, or --upload-token-file and --read-token-file, not both");
    files->upload_tokens = g_strdup(settings->token_file);
    files->read_tokens = g_strdup(settings->token_file);
    return TRUE;
}

static gboolean check_settings(const Settings *settings, GError **error)
{
    gint64 idle_time = settings->limits.idle_time;
    if (!settings->files.certificate != !settings->files.key)
        return pm_fail(error, PM_ERROR_USAGE, "give both --tls-cert and --tls-key");
    if (settings->changes_share > 1)
        return pm_fail(error, PM_ERROR_USAGE, "--changes-cpu takes at most 100");
    if (!pm_source_dirs_check(settings->source_dirs, error))
        return FALSE;
    if (settings->limits.connections > MOST_CONNECTIONS)
        return pm_fail(error, PM_ERROR_USAGE, "--max-connections takes at most %d",
                       MOST_CONNECTIONS);
    return (idle_time % PM_SECOND == 0 && idle_time <= MOST_IDLE_SECONDS * PM_SECOND) ||
           pm_fail(error, PM_ERROR_USAGE, "--idle-timeout takes whole seconds, from 1 to %d",
                   MOST_IDLE_SECONDS);
}

static gboolean set_up_auth(const Settings *settings, const PmListener *listener,
                            PmAuthorization *auth, GError **error)
{
    gboolean has_tokens = settings->files.upload_tokens || settings->files.read_tokens;
    *auth = (PmAuthorization){settings->allow_anonymous || !has_tokens, listener->is_loopback,
                              listener->port, settings->host_names};
    return has_tokens || listener->is_loopback || settings->allow_anonymous ||
           pm_fail(error, PM_ERROR_USAGE,
                   "%s is not a loopback address, so anyone who can reach it could read and add "
                   "profiles.\nFix: give --upload-token-file and --read-token-file, or else "
                   "--allow-anonymous.",
                   settings->listen);
}

static PmBackend *open_backend(const Settings *settings, GError **error)
{
    const PmClickHouseSettings *clickhouse = &settings->clickhouse;
    if (clickhouse->urls && !settings->db)
        return pm_backend_open_clickhouse(clickhouse, error);
    if (clickhouse->urls || clickhouse->database || clickhouse->user || clickhouse->password_file ||
        clickhouse->ca_file || clickhouse->cluster || clickhouse->import_urls) {
        pm_fail(error, PM_ERROR_USAGE, "%s",
                clickhouse->urls ? "give --db or --clickhouse, not both"
                                 : "the --clickhouse- options need --clickhouse URL");
        return NULL;
    }
    g_autofree char *db = pm_store_path(settings->db);
    return pm_backend_open_sqlite(db, error);
}

static gboolean import(const Settings *settings, GError **error)
{
    const PmClickHouseSettings *clickhouse = &settings->clickhouse;
    if (!clickhouse->import_urls)
        return pm_fail(error, PM_ERROR_USAGE,
                       "--clickhouse-import-database needs --clickhouse-import URL");
    g_autoptr(PmBackend) backend = open_backend(settings, error);
    return backend && pm_ch_import(backend, clickhouse->import_urls,
                                   clickhouse->import_database ?: PM_CH_USUAL_DATABASE, error);
}

static void announce(const Settings *settings, const PmListener *listener, const PmService *service)
{
    const PmCredentialFiles *files = &settings->files;
    gboolean is_open = service->auth.is_open;
    if (!files->upload_tokens && !files->read_tokens) {
        if (!listener->is_loopback)
            pm_log("anyone who can reach the address can read and add profiles");
    } else {
        if (!files->upload_tokens || !files->read_tokens)
            pm_log("with no --%s-token-file, %s can %s profiles",
                   files->read_tokens ? "upload" : "read", is_open ? "anyone" : "nobody",
                   files->read_tokens ? "add" : "read");
        if (!listener->is_loopback && !files->certificate)
            pm_log("warning: without --tls-cert, tokens cross the network in the clear");
    }
    pm_log("listening on %s%s with the store %s", files->certificate ? "https" : "http",
           strchr(listener->url, ':'), service->api.backend->place);
}

static void reload(PmServer *server, const PmCredentialFiles *files)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PmCredentials) credentials = pm_credentials_load(files, &error);
    if (!credentials) {
        pm_log("keeping the old tokens and certificate: %s", error->message);
        return;
    }
    pm_server_set_credentials(server, credentials);
    pm_log("reread the tokens and the certificate");
}

static gboolean serve(const Settings *settings, GError **error)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGHUP);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    signal(SIGPIPE, SIG_IGN);

    PmListener listener;
    g_autoptr(PmCredentials) credentials = pm_credentials_load(&settings->files, error);
    if (!credentials ||
        !pm_listen(settings->listen ? settings->listen : "127.0.0.1:4680", &listener, error))
        return FALSE;
    g_autofree char *url G_GNUC_UNUSED = listener.url;
    PmService service = {.limits = settings->limits};
    if (!set_up_auth(settings, &listener, &service.auth, error))
        return FALSE;
    g_autoptr(PmNamer) namer = pm_namer_create(settings->debug_dirs, PM_NAMER_HURRIES, error);
    g_autoptr(PmBackend) backend = namer ? open_backend(settings, error) : NULL;
    g_autoptr(PmIntakeQueue) intake =
        backend ? pm_intake_start(backend, settings->retention) : NULL;
    g_autoptr(PmChangeWatch) changes =
        intake ? pm_change_watch_start(backend, namer, settings->changes_share) : NULL;
    service.api = (PmApi){backend, intake, .namer = namer, changes, settings->source_dirs};
    PmServer *server = intake ? pm_server_start(listener.fd, &service, credentials, error) : NULL;
    if (!server)
        return FALSE;
    announce(settings, &listener, &service);
    for (int number = 0; number != SIGINT && number != SIGTERM;)
        if ((number = sigwaitinfo(&awaited, NULL)) == SIGHUP)
            reload(server, &settings->files);
    pm_namer_cancel(namer);
    pm_server_stop(server);
    return TRUE;
}

static void settings_deinit(Settings *settings)
{
    g_free(settings->listen);
    g_free(settings->token_file);
    g_free(settings->files.upload_tokens);
    g_free(settings->files.read_tokens);
    g_free(settings->files.certificate);
    g_free(settings->files.key);
    g_strfreev(settings->host_names);
    g_free(settings->db);
    g_strfreev(settings->debug_dirs);
    g_strfreev(settings->source_dirs);
    pm_clickhouse_settings_deinit(&settings->clickhouse);
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    Settings settings = {.limits = {.connections = 1000, .queries = 4, .idle_time = 30 * PM_SECOND},
                         .changes_share = 0.05};
    g_autoptr(GError) error = NULL;
    gboolean served = pm_command_line_apply(&line, &settings, &error) &&
                      settle_tokens(&settings, &error) && check_settings(&settings, &error) &&
                      (settings.clickhouse.import_urls || settings.clickhouse.import_database
                           ? import
                           : serve)(&settings, &error);
    settings_deinit(&settings);
    return served ? 0 : pm_exit_status_of(error);
}
