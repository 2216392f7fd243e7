#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "container/membership.h"
#include "daemon/exporter.h"
#include "daemon/sampling.h"
#include "daemon/shipping.h"
#include "sampler/sampler.h"
#include "store/spool.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    PmSettingsLoader load;
    void *load_data;
    gboolean has_command;
    pid_t command; /* 0 once it has ended */
    int command_status;
    gboolean terminated;
    PmDaemonSettings *settings;
    PmSampling *sampling;
    PmShipping shipping[PM_DESTINATION_COUNT];
    PmExporter *exporter;
} Daemon;

static gboolean retry_set_aside(const PmDaemonSettings *settings, PmStore *store, GError **error)
{
    g_auto(GStrv) names = pm_destination_names(settings);
    for (char **name = names; settings->retries_set_aside && *name; name++)
        if (!pm_spool_retry(store, *name, error))
            return FALSE;
    return TRUE;
}

static PmDaemonSettings *load_settings(const Daemon *daemon, GError **error)
{
    g_autoptr(PmDaemonSettings) settings = daemon->load(daemon->load_data, error);
    if (!settings)
        return NULL;
    if (pm_scope_is_everything(&settings->scope) && !daemon->has_command && !pm_in_container()) {
        pm_fail(error, PM_ERROR_USAGE,
                "outside a container, say what to sample: --host, --container ID-OR-NAME, "
                "--pid PID, --name NAME, or -- COMMAND");
        return NULL;
    }
    g_autoptr(PmStore) store = pm_store_open(settings->db, PM_STORE_WRITE, error);
    if (!store || !pm_sampler_settings_settle_engine(&settings->sampler, PM_ENGINE_GDB, error) ||
        !retry_set_aside(settings, store, error) ||
        !pm_exporter_configure(daemon->exporter, settings, error))
        return NULL;
    return g_steal_pointer(&settings);
}

static void take_settings(Daemon *daemon, PmDaemonSettings *settings)
{
    g_autoptr(PmDaemonSettings) old = daemon->settings;
    daemon->settings = settings;
    /* As a container's first process, it samples whatever else is started there too. */
    if (daemon->has_command && getpid() != 1 && pm_scope_is_everything(&settings->scope))
        settings->scope.family = daemon->command;
    pm_sampling_configure(daemon->sampling, settings);
    g_autoptr(GString) uploads = g_string_new(NULL);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++) {
        pm_shipping_configure(&daemon->shipping[each], settings);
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
    gboolean has_stored = pm_sampling_reap(daemon->sampling, pid, status, cpu_time);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++) {
        PmShipping *shipping = &daemon->shipping[each];
        shipping->pending |= has_stored;
        if (pid != shipping->job.pid)
            continue;
        if (!pm_shipping_reap(shipping))
            daemon->exporter->totals->upload_failures[each]++;
        pm_sampling_charge(daemon->sampling, cpu_time);
    }
}

/* As a container's first process, the daemon also inherits orphans, which only need reaping. */
static void reap_children(Daemon *daemon)
{
    int status;
    struct rusage usage;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        if (pid == daemon->command) {
            daemon->command = 0;
            daemon->command_status = pm_command_exit_status(status);
            daemon->terminated = TRUE;
            pm_sampling_stop(daemon->sampling);
        } else {
            reap_job(daemon, pid, status, pm_usage_cpu_time(&usage));
        }
    }
}

static void handle_signal(Daemon *daemon, const siginfo_t *signal)
{
    if (signal->si_signo == SIGCHLD) {
        reap_children(daemon);
    } else if (signal->si_signo == SIGHUP) {
        reload(daemon);
    } else if (daemon->command != 0) {
        pm_command_forward(daemon->command, signal);
    } else if (signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2) {
        daemon->terminated = TRUE;
        pm_sampling_stop(daemon->sampling);
    }
}

static void loop(Daemon *daemon, const sigset_t *signals)
{
    for (;;) {
        gint64 wake_due = pm_sampling_poll(daemon->sampling);
        gint64 exporter_due = pm_exporter_poll(daemon->exporter);
        gint64 due = MIN(wake_due, exporter_due);
        gboolean is_ending = pm_sampling_is_over(daemon->sampling), is_over = is_ending;
        for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++) {
            PmShipping *shipping = &daemon->shipping[each];
            if (is_ending)
                pm_shipping_finish(shipping, daemon->terminated);
            gint64 upload_due = pm_shipping_poll(shipping);
            due = MIN(due, upload_due);
            is_over &= pm_shipping_is_over(shipping);
        }
        if (is_over && daemon->command == 0)
            return;
        struct timespec left = pm_time_left(due);
        siginfo_t signal;
        if (sigtimedwait(signals, &signal, due == PM_NEVER ? NULL : &left) > 0)
            handle_signal(daemon, &signal);
    }
}

gboolean pm_daemon_run(PmSettingsLoader load, void *data, char **command, int *exit_status,
                       GError **error)
{
    sigset_t signals, before;
    pm_command_block_signals(&signals, &before);
    pm_log_share_history();
    g_auto(PmExporter) exporter = {0};
    if (!pm_exporter_init(&exporter, error))
        return FALSE;
    Daemon daemon = {
        .load = load, .load_data = data, .has_command = command != NULL, .exporter = &exporter};
    g_autoptr(PmDaemonSettings) settings = load_settings(&daemon, error);
    if (!settings ||
        (pm_scope_own_pids(&settings->scope) && !pm_sampler_check_any(settings->scope.pids, error)))
        return FALSE;
    if (command && (daemon.command = pm_command_start(command, &before, error)) < 0) {
        *exit_status = pm_command_start_status(*error);
        return FALSE;
    }
    /* A reader of the log that goes away must not end the daemon. */
    signal(SIGPIPE, SIG_IGN);

    daemon.sampling = pm_sampling_create(&exporter.totals->sampling);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++)
        pm_shipping_init(&daemon.shipping[each], each);
    take_settings(&daemon, g_steal_pointer(&settings));
    loop(&daemon, &signals);
    gboolean futile = !daemon.terminated && pm_sampling_was_futile(daemon.sampling);
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++)
        pm_shipping_deinit(&daemon.shipping[each]);
    pm_sampling_destroy(daemon.sampling);
    pm_daemon_settings_destroy(daemon.settings);
    *exit_status = daemon.command_status;
    return !futile || pm_fail(error, PM_ERROR_FAILED, "every capture failed");
}
