#include "cli/once.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/sampling_options.h"
#include "cli/values.h"
#include "proc/memory_reservation.h"

enum { DEFAULT_RATE = 99, MOST_DEFAULT_RATE = 499, MAX_RATE = 10000 };

static gboolean parse_rate(const char *text, void *period, GError **error)
{
    char *unit;
    double rate = g_ascii_strtod(text, &unit);
    if (!(rate >= 0.001 && rate <= MAX_RATE) || (*unit && g_ascii_strcasecmp(unit, "hz") != 0))
        return pm_fail(error, PM_ERROR_USAGE, "'%s' is not a rate from 0.001 to %d a second", text,
                       MAX_RATE);
    *(gint64 *)period = (gint64)(PM_SECOND / rate);
    return TRUE;
}

#define AT(field) offsetof(PmOnceSettings, field)

static const PmOption recording_options[] = {
    {"duration", "DURATION", pm_parse_duration, AT(duration), "Record for this long", 'd'},
    {"rate", "HZ", parse_rate, AT(period),
     "Record this many captures a second, on average (default 99, and up to 499 where that gives "
     "few CPU samples)",
     'r'},
    {"live", NULL, pm_parse_switch, AT(is_live),
     "Show the hottest functions as they change, as top does, until q is pressed"},
    {"runs", "N", pm_parse_count, AT(runs),
     "Run the command this many times, so that a diff knows how much runs differ"},
    {"max-overhead", "PERCENT", pm_parse_percent, AT(max_overhead),
     "Lower the rate if pmprof's CPU time, or a thread's time stopped, would pass this share of "
     "the time (default 10)"},
    {0},
};

static const PmOption result_options[] = {
    {"type", "TYPE", pm_parse_type, AT(type),
     "wall: all threads (the default for one capture). cpu: running ones (for recordings). lock: "
     "time spent waiting for locks, by the holder's stack. waiters: by the waiter's"},
    {"group-by", "WHAT", pm_parse_grouping, AT(grouping),
     "Add a root frame: thread, process, experiment, or a label such as container"},
    {"db", "FILE", pm_parse_text, AT(db),
     "Keep the captures in this store too; any --experiment option keeps them in the usual one"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-once",
    .usage = "[-- COMMAND [ARGUMENT...]]",
    .intro = "Examples:\n"
             "  pmprof-once --pid 4242                  # stacks, heap figures, the pause\n"
             "  pmprof-once --pid 4242 --experiment A   # also stored\n"
             "  pmprof-once --name mysqld --duration 30 -o flame.svg\n"
             "  pmprof-once --pid 4242 --live           # like top\n"
             "  pmprof-once --core core.4242            # the stacks in a core file\n"
             "  pmprof-once -- ./solver < in > out      # writes flamegraph.svg\n\n"
             "Takes every thread's stack from a live process, once or as a recording.\n"
             "Formats: text, json, folded, svg, html, pprof, speedscope, pt-pmp.",
    .groups = (const PmOptionGroup[]){{"Targets:", pm_scope_options, AT(scope)},
                                      {NULL, pm_core_options, AT(core)},
                                      {"Recording:", recording_options, 0},
                                      {"Result:", pm_output_options, AT(output)},
                                      {NULL, result_options, 0},
                                      {"Experiments and labels:", pm_tagging_options, AT(sampler)},
                                      {"Capture:", pm_engine_options, AT(sampler)},
                                      {NULL, pm_inspection_options, AT(sampler)},
                                      {0}},
    .takes_command = TRUE,
};

static gboolean check_core_usage(const PmCommandLine *line, const PmOnceSettings *settings,
                                 GError **error)
{
    static const char *const live_only[] = {
        "duration",   "rate",           "max-overhead",    "db",
        "experiment", "experiment-env", "experiment-file", "experiment-var",
        "kernel",     "allow-calls",    "max-pause",       "gdb-from",
        "runs",       "live",           "request-var",     NULL};
    const char *conflict = pm_command_line_any(line, live_only);
    if (conflict)
        return pm_fail(error, PM_ERROR_USAGE, "--%s needs a live process, not --core", conflict);
    if (settings->command)
        return pm_fail(error, PM_ERROR_USAGE,
                       "give --core or a command, not both; name the program with --executable");
    if (settings->sampler.engine == PM_ENGINE_ATTACH)
        return pm_fail(error, PM_ERROR_USAGE, "--engine attach needs a live process, not --core");
    return settings->type != PM_TYPE_CPU ||
           pm_fail(error, PM_ERROR_USAGE,
                   "a core does not tell which threads were running, so it has no --type cpu");
}

static gboolean check_targets(const PmCommandLine *line, const PmOnceSettings *settings,
                              GError **error)
{
    if (!pm_core_options_check(&settings->core, &settings->scope, error))
        return FALSE;
    if (settings->core.path)
        return check_core_usage(line, settings, error);
    gboolean has_target = !pm_scope_is_everything(&settings->scope);
    if (pm_command_line_has(line, "runs") && (!settings->command || settings->duration > 0))
        return pm_fail(error, PM_ERROR_USAGE, "--runs needs a command after --, and no --duration");
    if (settings->is_live && settings->command)
        return pm_fail(
            error, PM_ERROR_USAGE,
            "--live needs the terminal for itself; start the command, and give its --pid");
    if (has_target && settings->command)
        return pm_fail(error, PM_ERROR_USAGE, "give a running target or a command, not both");
    return has_target || settings->command ||
           pm_fail(error, PM_ERROR_USAGE,
                   "say what to capture: --pid PID, --name NAME, --container ID-OR-NAME, "
                   "--core FILE, or -- COMMAND");
}

static gboolean check_type(PmType type, GError **error)
{
    return type != PM_TYPE_HEAP ||
           pm_fail(error, PM_ERROR_USAGE,
                   "pmprof-once captures threads; pmprof-heap profile takes live bytes by stack");
}

static gboolean prepare_output(PmOnceSettings *settings, GError **error)
{
    /* Standard output belongs to the command. */
    PmFormat format = settings->output.format;
    if (settings->command && !settings->output.path)
        settings->output.path = format == PM_FORMAT_UNSET || format == PM_FORMAT_SVG
                                    ? g_strdup("flamegraph.svg")
                                    : g_strconcat("profile", pm_format_ending(format), NULL);
    return pm_output_prepare(&settings->output, PM_PROFILE_FORMATS, error);
}

/* A command is run in any case. */
static gboolean check_headroom(const PmOnceSettings *settings, GError **error)
{
    return settings->command || pm_reservable_bytes(PM_MEMORY_ESSENTIAL) >= PM_BASE_MEMORY ||
           pm_fail(error, PM_ERROR_LIMIT,
                   PM_NO_HEADROOM " for a capture.\nFix: run pmprof outside the container, or "
                                  "raise its memory limit.");
}

static gboolean run(const PmCommandLine *line, PmOnceSettings *settings, int *status,
                    GError **error)
{
    gboolean is_recording = settings->command || pm_command_line_has(line, "duration") ||
                            pm_command_line_has(line, "rate") || pm_command_line_has(line, "live");
    settings->type = is_recording ? PM_TYPE_CPU : PM_TYPE_WALL;

    PmSamplerSettings *sampler = &settings->sampler;
    if (is_recording) { /* no stacks are taken while it waits */
        sampler->call_patience = 120 * PM_MILLISECOND;
        sampler->skips_collections = TRUE;
    }
    if (!pm_command_line_apply(line, settings, error) || !check_targets(line, settings, error) ||
        !check_type(settings->type, error) || !prepare_output(settings, error) ||
        !check_headroom(settings, error) ||
        !pm_sampler_settings_settle_engine(sampler, is_recording ? PM_ENGINE_NATIVE : PM_ENGINE_GDB,
                                           error))
        return FALSE;
    if (settings->type == PM_TYPE_CPU && !pm_command_line_has(line, "rate"))
        settings->least_period = PM_SECOND / MOST_DEFAULT_RATE;
    sampler->finds_peers = !is_recording;
    if (settings->core.path)
        return pm_once_read_core(settings, error);
    g_autoptr(PmStore) store = NULL;
    if (settings->db || sampler->experiments || sampler->experiment_envs ||
        sampler->experiment_files || sampler->experiment_vars) {
        g_autofree char *path = pm_store_path(settings->db);
        if (!(store = pm_store_open(path, PM_STORE_WRITE, error)))
            return FALSE;
    }
    sampler->only_running = is_recording && settings->type == PM_TYPE_CPU && !store;
    return is_recording ? pm_once_record(settings, store, status, error)
                        : pm_once_capture(settings, store, status, error);
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    PmOnceSettings settings = {.period = PM_SECOND / DEFAULT_RATE,
                               .max_overhead = 0.1,
                               .command = line.argument_count > 0 ? line.arguments : NULL};
    pm_sampler_settings_init(&settings.sampler);
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!run(&line, &settings, &status, &error)) {
        /* A command's own failure is not hidden behind pmprof's. */
        int failure = pm_exit_status_of(error);
        status = status != 0 ? status : failure;
    }
    pm_sampler_settings_deinit(&settings.sampler);
    pm_scope_deinit(&settings.scope);
    pm_core_source_deinit(&settings.core);
    g_free(settings.output.path);
    g_free(settings.db);
    return status;
}
