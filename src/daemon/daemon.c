#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "container/membership.h"
#include "daemon/exporter.h"
#include "daemon/sampling.h"
#include "daemon/supervisor.h"
#include "daemon/uploader.h"
#include "proc/memory_reservation.h"
#include "sampler/sampler.h"
#include "store/sqlite/spool.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_RETRY_GAP PM_SECOND

typedef struct {
    PmSettingsLoader load;
    void *load_data;
    pid_t command; /* the supervisor's, or 0 */
    sigset_t signals;
    gboolean terminated;
    PmDaemonSettings *settings;
    PmSampling *sampling;
    PmUploader uploaders[PM_DESTINATION_COUNT];
    PmExporter *exporter;
    gint64 exporter_cpu_time; /* as far as it has been charged */
} Daemon;

static gboolean check_store(const PmDaemonSettings *settings, GError **error)
{
    g_autoptr(PmStore) store = pm_store_open(settings->db, PM_STORE_WRITE, error);
    g_auto(GStrv) names = pm_destination_names(settings);
    for (char **name = names; store && settings->retries_set_aside && *name; name++)
        if (!pm_spool_retry(store, *name, error))
            return FALSE;
    return store != NULL;
}

static void log_and_clear(GError **error)
{
    if (*error)
        pm_log_once("%s", (*error)->message);
    g_clear_error(error);
}

/* Each wake looks for the store and for GDB anew, so what is missing now may yet come. */
static void prepare_leniently(const Daemon *daemon, PmDaemonSettings *settings)
{
    g_autoptr(GError) error = NULL;
    gboolean has_store = check_store(settings, &error);
    log_and_clear(&error);
    if (!has_store)
        pm_log("the command runs on, and captures are kept as soon as the store can be written");
    pm_sampler_settings_settle_engine(&settings->sampler, PM_ENGINE_GDB, &error);
    log_and_clear(&error);
    pm_exporter_configure_with_retries(daemon->exporter, settings);
}

static gboolean prepare(const Daemon *daemon, PmDaemonSettings *settings, GError **error)
{
    if (pm_scope_is_everything(&settings->scope) && daemon->command == 0 && !pm_in_container())
        return pm_fail(error, PM_ERROR_USAGE,
                       "outside a container, say what to sample: --host, --container ID-OR-NAME, "
                       "--pid PID, --name NAME, or -- COMMAND");
    return check_store(settings, error) &&
           pm_sampler_settings_settle_engine(&settings->sampler, PM_ENGINE_GDB, error) &&
           pm_exporter_configure(daemon->exporter, settings, error);
}

/* A reload may not trade a store or an address that works for one that does not. */
static gboolean is_lenient(const Daemon *daemon, const PmDaemonSettings *settings)
{
    const PmDaemonSettings *old = daemon->settings;
    return daemon->command != 0 && (!old || (g_str_equal(old->db, settings->db) &&
                                             g_strcmp0(old->listen, settings->listen) == 0));
}

static PmDaemonSettings *load_settings(const Daemon *daemon, GError **error)
{
    g_autoptr(PmDaemonSettings) settings = daemon->load(daemon->load_data, error);
    if (settings && is_lenient(daemon, settings))
        prepare_leniently(daemon, settings);
    else if (!settings || !prepare(daemon, settings, error))
        return NULL;
    return g_steal_pointer(&settings);
}

static void take_settings(Daemon *daemon, PmDaemonSettings *settings)
{
    g_autoptr(PmDaemonSettings) old = daemon->settings;
    daemon->settings = settings;
    /* Under a container's first process, it samples whatever else is started there too. */
    if (daemon->command != 0 && getppid() != 1 && pm_scope_is_everything(&settings->scope))
        settings->scope.family = daemon->command;
    pm_sampling_configure(daemon->sampling, settings);
    g_autoptr(GString) uploads = g_string_new(NULL);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++) {
        pm_uploader_configure(&daemon->uploaders[each], settings);
        const char *url = pm_destination_url(settings, each);
        if (url)
            g_string_append_printf(uploads, "%s to %s", uploads->len ? " and" : ", and uploading",
                                   url);
    }
    pm_log("%s every %s on average into %s%s", old ? "reloaded; sampling" : "sampling",
           pm_duration_text(settings->interval).text, settings->db, uploads->str);
}

static void reload(Daemon *daemon)
{
    g_autoptr(GError) error = NULL;
    PmDaemonSettings *settings = load_settings(daemon, &error);
    if (settings)
        take_settings(daemon, settings);
    else
        pm_log("not reloaded, so the old settings stay: %s", error->message);
}

static void reap_job(Daemon *daemon, pid_t pid, int status, gint64 cpu_time)
{
    if (pid == daemon->exporter->job.pid)
        pm_job_finish(&daemon->exporter->job);
    /* That job runs for good, so it is charged as it goes. */
    gint64 served =
        daemon->exporter->job.pid > 0 ? pm_process_cpu_time(daemon->exporter->job.pid) : 0;
    pm_sampling_charge(daemon->sampling, MAX(served - daemon->exporter_cpu_time, 0));
    daemon->exporter_cpu_time = served;
    gboolean has_stored = pm_sampling_reap(daemon->sampling, pid, status, cpu_time);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++) {
        PmUploader *uploader = &daemon->uploaders[each];
        uploader->pending |= has_stored;
        if (pid != uploader->job.pid)
            continue;
        if (!pm_uploader_reap(uploader))
            daemon->exporter->totals->upload_failures[each]++;
        pm_sampling_charge(daemon->sampling, cpu_time);
    }
}

/* As a container's first process, the daemon also inherits orphans, which only need reaping. */
static void reap_children(Daemon *daemon)
{
    int status;
    struct rusage usage;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;)
        reap_job(daemon, pid, status, pm_usage_cpu_time(&usage));
}

static gboolean is_end_signal(const Daemon *daemon, int number)
{
    return daemon->command != 0 ? number == PM_SIGNAL_END_WORKER
                                : number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

static void handle_signal(Daemon *daemon, int number)
{
    if (number == SIGCHLD) {
        reap_children(daemon);
    } else if (number == SIGHUP) {
        reload(daemon);
    } else if (is_end_signal(daemon, number)) {
        daemon->terminated = TRUE;
        pm_sampling_stop(daemon->sampling);
    }
}

static void loop(Daemon *daemon)
{
    for (;;) {
        gint64 wake_due = pm_sampling_poll(daemon->sampling);
        gint64 exporter_due = pm_exporter_poll(daemon->exporter);
        gint64 due = MIN(wake_due, exporter_due);
        gboolean is_ending = pm_sampling_is_over(daemon->sampling), is_over = is_ending;
        for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++) {
            PmUploader *uploader = &daemon->uploaders[each];
            if (is_ending)
                pm_uploader_finish(uploader, daemon->terminated);
            gint64 upload_due = pm_uploader_poll(uploader);
            due = MIN(due, upload_due);
            is_over &= pm_uploader_is_over(uploader);
        }
        if (is_over)
            return;
        struct timespec left = pm_time_left(due);
        siginfo_t signal;
        if (sigtimedwait(&daemon->signals, &signal, due == PM_NEVER ? NULL : &left) > 0)
            handle_signal(daemon, signal.si_signo);
    }
}

/* Takes `settings`. Returns FALSE if it ran out of wakes or targets, and every capture failed. */
static gboolean sample(Daemon *daemon, PmDaemonSettings *settings)
{
    daemon->sampling =
        pm_sampling_create(&daemon->exporter->totals->sampling, &daemon->exporter->totals->gaps);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++)
        pm_uploader_init(&daemon->uploaders[each], each);
    take_settings(daemon, settings);
    loop(daemon);
    gboolean has_only_failed = !daemon->terminated && pm_sampling_has_only_failed(daemon->sampling);
    pm_sampling_destroy(daemon->sampling);
    pm_daemon_settings_destroy(daemon->settings);
    return !has_only_failed;
}

static gboolean run(Daemon daemon, GError **error)
{
    g_auto(PmExporter) exporter = {0};
    if (!pm_exporter_init(&exporter, error))
        return FALSE;
    daemon.exporter = &exporter;
    g_autoptr(PmDaemonSettings) settings = load_settings(&daemon, error);
    if (!settings || (daemon.command == 0 && pm_scope_own_pids(&settings->scope) &&
                      !pm_sampler_check_any(settings->scope.pids, error)))
        return FALSE;
    return sample(&daemon, g_steal_pointer(&settings)) || daemon.command != 0 ||
           pm_fail(error, PM_ERROR_FAILED, "every capture failed");
}

gboolean pm_daemon_run(PmSettingsLoader load, void *data, GError **error)
{
    Daemon daemon = {.load = load, .load_data = data};
    pm_command_block_signals(&daemon.signals, NULL);
    pm_log_share_history();
    pm_reservations_share();
    pm_log_survive_write_errors();
    return run(daemon, error);
}

/* Without its configuration the daemon takes no samples, which could get the wrong experiment. */
static void run_as_worker(pid_t command, void *data)
{
    Daemon *daemon = data;
    daemon->command = command;
    pm_command_block_signals(&daemon->signals, NULL);
    sigaddset(&daemon->signals, PM_SIGNAL_END_WORKER);
    pm_log_share_history();
    pm_reservations_share();
    struct timespec gap = pm_timespec(START_RETRY_GAP);
    do {
        g_autoptr(GError) error = NULL;
        if (run(*daemon, &error))
            return;
        pm_log_once("the command runs on, and sampling starts once this is fixed: %s",
                    error->message);
    } while (sigtimedwait(&daemon->signals, NULL, &gap) != PM_SIGNAL_END_WORKER);
}

gboolean pm_daemon_run_command(PmSettingsLoader load, void *data, char **command, int *exit_status,
                               GError **error)
{
    Daemon daemon = {.load = load, .load_data = data};
    return pm_supervisor_run(command, run_as_worker, &daemon, exit_status, error);
}
