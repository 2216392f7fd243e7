#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/config.h"
#include "cli/output.h"
#include "cli/sampling_options.h"
#include "cli/values.h"
#include "daemon/maintenance.h"
#include "upload/client.h"

static gboolean parse_url(const char *text, void *field, GError **error)
{
    return pm_client_check_url(text, error) && pm_parse_text(text, field, error);
}

static gboolean parse_interval(const char *text, void *field, GError **error)
{
    return pm_parse_duration(text, field, error) &&
           (*(gint64 *)field >= PM_MILLISECOND ||
            pm_fail(error, PM_ERROR_USAGE, "it must be at least 1ms"));
}

static gboolean parse_store_size(const char *text, void *field, GError **error)
{
    return pm_parse_size(text, field, error) &&
           (*(guint64 *)field >= PM_LEAST_STORE_SIZE ||
            pm_fail(error, PM_ERROR_USAGE, "a store needs at least %s",
                    pm_size_text(PM_LEAST_STORE_SIZE).text));
}

static gboolean parse_api(const char *text, void *field, GError **error)
{
    static const char *const names[] = {
        [PM_PYROSCOPE_PUSH] = "push", [PM_PYROSCOPE_INGEST] = "ingest"};
    return pm_parse_choice(text, names, G_N_ELEMENTS(names), field, error);
}

#define AT(field) offsetof(PmDaemonSettings, field)

static const PmOption host_options[] = {
    {"host", NULL, pm_parse_switch, AT(scope.host), "Every container, each on its own schedule"},
    {"include", "PATTERN", pm_parse_texts, AT(scope.include),
     "Only containers that match: a glob for the ID, name or pod, or LABEL=GLOB; may be repeated"},
    {"exclude", "PATTERN", pm_parse_texts, AT(scope.exclude),
     "No container that matches; may be repeated"},
    {0},
};

static const PmOption timing_options[] = {
    {"interval", "DURATION", parse_interval, AT(interval),
     "The mean gap between wakes (default 5m)"},
    {"burst", "DURATION", pm_parse_duration_or_zero, AT(burst),
     "Sample the running threads for up to this long at a wake, or 0 (default 10s)"},
    {"count", "N", pm_parse_count, AT(count), "End after N wakes and a last upload"},
    {"max-targets", "N", pm_parse_count, AT(max_targets),
     "Capture at most N processes at a wake, chosen at random (default 16)"},
    {"max-overhead", "PERCENT", pm_parse_percent, AT(max_overhead),
     "Sample less if pmprof's CPU time, or a thread's time stopped, would pass this share (default "
     "1)"},
    {"config", "FILE", pm_parse_text, AT(config),
     "Read options from this INI file, and again on SIGHUP"},
    {"listen", "ADDRESS", pm_parse_text, AT(listen),
     "Serve the daemon's own metrics for Prometheus at HOST:PORT, or at a port of 127.0.0.1"},
    {0},
};

static const PmOption heap_options[] = {
    {"heap-profile", NULL, pm_parse_switch, AT(heap_profile),
     "Also keep jemalloc's heap profile: by a call with --allow-calls, else its latest file"},
    {"dumps", "PREFIX", pm_parse_text, AT(sampler.dump_prefix),
     "The prof_prefix of those files, if the target's MALLOC_CONF does not show it"},
    {0},
};

static const PmOption store_options[] = {
    {"db", "FILE", pm_parse_text, AT(db),
     "The store (default $PMPROF_DB, or the user's usual one)"},
    {"retention", "DURATION", pm_parse_duration, AT(bounds.retention),
     "Drop captures older than this (default 14d)"},
    {"max-db-size", "SIZE", parse_store_size, AT(bounds.max_bytes),
     "Drop the oldest captures past this size (default 256M)"},
    {"upload", "URL", parse_url, AT(upload), "Send captures to this pmprof-collector"},
    {"upload-interval", "DURATION", parse_interval, AT(upload_interval),
     "The mean gap between uploads (default 1m)"},
    {0},
};

static const PmOption pyroscope_options[] = {
    {"pyroscope", "URL", pm_parse_text, AT(pyroscope.url),
     "Send cpu, wall and heap profiles to this Pyroscope server"},
    {"pyroscope-api", "API", parse_api, AT(pyroscope.api), "push (the default) or ingest"},
    {"pyroscope-tenant", "ID", pm_parse_text, AT(pyroscope.tenant),
     "The tenant, sent as X-Scope-OrgID"},
    {"pyroscope-user", "NAME", pm_parse_text, AT(pyroscope.user),
     "The user, for Basic authentication"},
    {"pyroscope-password-file", "FILE", pm_parse_text, AT(pyroscope.password_file),
     "Holds that user's password (default: the value of $PMPROF_PYROSCOPE_PASSWORD)"},
    {"pyroscope-ca-file", "FILE", pm_parse_text, AT(pyroscope.ca_file),
     "Trust these certificate authorities for Pyroscope, and not the system's"},
    {"pyroscope-max-age", "DURATION", pm_parse_duration, AT(pyroscope.max_age),
     "Count older captures instead of sending them (default 1h)"},
    {"pyroscope-max-size", "SIZE", pm_parse_size, AT(pyroscope.max_size),
     "The largest profile to send, before compression (default 1M)"},
    {0},
};

static const PmOption queue_options[] = {
    {"drain", NULL, pm_parse_switch, AT(drains),
     "Sample nothing and drop nothing: send all that the store holds, and end"},
    {"resend", NULL, pm_parse_switch, AT(resends),
     "With --drain: also send what the collector has acknowledged before"},
    {"list-set-aside", NULL, pm_parse_switch, AT(lists_set_aside),
     "List the captures that a destination refused, with the reasons, and end"},
    {"retry-set-aside", NULL, pm_parse_switch, AT(retries_set_aside), "Send those again"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-daemon",
    .usage = "[-- COMMAND [ARGUMENT...]]",
    .intro = "Examples:\n"
             "  pmprof-daemon --interval 300          # in a container: all else in it\n"
             "  pmprof-daemon --interval 300 --host   # on a host: every container\n"
             "  pmprof-daemon --name mysqld --experiment B --upload http://127.0.0.1:4680\n"
             "  pmprof-daemon --interval 10 --count 20 --pid 4242\n"
             "  pmprof-daemon -- ./server --port 80   # as a container's entry point\n"
             "  pmprof-daemon --drain --db old.db --upload http://127.0.0.1:4680\n\n"
             "Wakes at random times, takes every thread's stack and the heap figures of its\n"
             "targets, keeps them in SQLite, and uploads them.",
    .groups = (const PmOptionGroup[]){{"Targets:", pm_scope_options, AT(scope)},
                                      {NULL, host_options, 0},
                                      {"Running:", timing_options, 0},
                                      {"Experiments and labels:", pm_tagging_options, AT(sampler)},
                                      {"Store and upload:", store_options, 0},
                                      {NULL, pm_access_options, AT(access)},
                                      {"Pyroscope:", pyroscope_options, 0},
                                      {"The queue of uploads:", queue_options, 0},
                                      {"Capture:", pm_engine_options, AT(sampler)},
                                      {NULL, pm_inspection_options, AT(sampler)},
                                      {"Heap profiles:", heap_options, 0},
                                      {0}},
    .takes_command = TRUE,
};

static gboolean is_maintenance(const PmCommandLine *line)
{
    return pm_command_line_has(line, "drain") || pm_command_line_has(line, "list-set-aside");
}

/* A configuration file may have targets, so that a daemon's own can be given. */
static gboolean check_maintenance(const PmCommandLine *line, const PmDaemonSettings *given,
                                  const PmDaemonSettings *settings, GError **error)
{
    if ((settings->drains || settings->lists_set_aside) && !is_maintenance(line))
        return pm_fail(error, PM_ERROR_USAGE,
                       "give --drain or --list-set-aside on the command line, not in %s",
                       given->config);
    if (is_maintenance(line) &&
        (line->argument_count > 0 || !pm_scope_is_everything(&given->scope)))
        return pm_fail(error, PM_ERROR_USAGE,
                       "--drain and --list-set-aside sample nothing, so give no target");
    if (settings->lists_set_aside && (settings->drains || given->retries_set_aside))
        return pm_fail(
            error, PM_ERROR_USAGE,
            "--list-set-aside sends nothing, so give it without --drain and --retry-set-aside");
    if ((settings->drains || settings->retries_set_aside) && !settings->upload &&
        !settings->pyroscope.url)
        return pm_fail(error, PM_ERROR_USAGE, "say where to send: --upload URL or --pyroscope URL");
    if (settings->resends && (!settings->drains || settings->pyroscope.url))
        return pm_fail(
            error, PM_ERROR_USAGE,
            "--resend needs --drain, and no --pyroscope, which could count a capture twice");
    return TRUE;
}

static gboolean check_combination(const PmCommandLine *line, const PmDaemonSettings *given,
                                  const PmDaemonSettings *settings, GError **error)
{
    const PmScope *scope = &settings->scope;
    if ((scope->include || scope->exclude) && !pm_scope_has_containers(scope))
        return pm_fail(error, PM_ERROR_USAGE,
                       "--include and --exclude choose containers, so give --host");
    if (settings->sampler.dump_prefix && !settings->heap_profile)
        return pm_fail(error, PM_ERROR_USAGE,
                       "--dumps finds heap profiles, so give --heap-profile");
    return check_maintenance(line, given, settings, error);
}

static PmDaemonSettings *load(void *line, GError **error)
{
    g_autoptr(PmDaemonSettings) given = pm_daemon_settings_create();
    g_autoptr(PmDaemonSettings) settings = pm_daemon_settings_create();
    if (!pm_command_line_apply(line, given, error) ||
        (given->config && !pm_config_apply(given->config, line, settings, error)) ||
        !pm_command_line_apply(line, settings, error))
        return NULL;
    g_autofree char *given_db = settings->db;
    settings->db = pm_store_path(given_db);
    if (!check_combination(line, given, settings, error) ||
        !pm_pyroscope_settings_check(&settings->pyroscope, error))
        return NULL;
    return g_steal_pointer(&settings);
}

/* It reads no file, so that only a mistake on the command line keeps a command from starting. */
static gboolean check_command_line(const PmCommandLine *line, GError **error)
{
    g_autoptr(PmDaemonSettings) given = pm_daemon_settings_create();
    return pm_command_line_apply(line, given, error) &&
           (given->config || check_combination(line, given, given, error));
}

static int run_maintenance(PmCommandLine *line)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(PmDaemonSettings) settings = load(line, &error);
    if (settings)
        (settings->drains ? pm_maintenance_drain : pm_maintenance_list_set_aside)(settings, out,
                                                                                  &error);
    pm_output_write(&(PmOutput){0}, out, error ? NULL : &error);
    return error ? pm_exit_status_of(error) : 0;
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    if (is_maintenance(&line))
        return run_maintenance(&line);
    g_autoptr(GError) error = NULL;
    int status = 0;
    gboolean has_run =
        line.argument_count == 0
            ? pm_daemon_run(load, &line, &error)
            : check_command_line(&line, &error) &&
                  pm_daemon_run_command(load, &line, line.arguments, &status, &error);
    int failure = has_run ? 0 : pm_exit_status_of(error);
    return status != 0 ? status : failure;
}
