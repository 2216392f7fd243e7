#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "container/membership.h"
#include "daemon/sampling.h"
#include "daemon/shipping.h"
#include "sampler/sampler.h"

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
    PmShipping shipping;
} Daemon;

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
    g_autofree char *given = settings->db;
    settings->db = pm_store_path(given);
    g_autoptr(PmStore) store = pm_store_open(settings->db, PM_STORE_WRITE, error);
    if (!store || !pm_sampler_settings_settle_engine(&settings->sampler, PM_ENGINE_GDB, error))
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
    pm_shipping_configure(&daemon->shipping, settings);
    pm_log("%s every %s on average into %s%s%s", old ? "reloaded; sampling" : "sampling",
           pm_duration_text(settings->interval).text, settings->db,
           settings->upload ? ", and uploading to " : "", settings->upload ? settings->upload : "");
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
        } else if (pid == daemon->shipping.job.pid) {
            pm_shipping_reap(&daemon->shipping);
            pm_sampling_charge(daemon->sampling, pm_usage_cpu_time(&usage));
        } else if (pm_sampling_reap(daemon->sampling, pid, status, pm_usage_cpu_time(&usage))) {
            daemon->shipping.pending = TRUE;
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
        gboolean is_ending = pm_sampling_is_over(daemon->sampling);
        if (is_ending)
            pm_shipping_finish(&daemon->shipping, daemon->terminated);
        gint64 upload_due = pm_shipping_poll(&daemon->shipping);
        if (is_ending && pm_shipping_is_over(&daemon->shipping) && daemon->command == 0)
            return;
        gint64 due = MIN(wake_due, upload_due);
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
    Daemon daemon = {.load = load, .load_data = data, .has_command = command != NULL};
    g_autoptr(PmDaemonSettings) settings = load_settings(&daemon, error);
    if (!settings ||
        (pm_scope_own_pids(&settings->scope) &&
         !pm_sampler_check_any(settings->scope.pids, error)) ||
        (command && (daemon.command = pm_command_start(command, &before, error)) < 0))
        return FALSE;
    /* A reader of the log that goes away must not end the daemon. */
    signal(SIGPIPE, SIG_IGN);

    daemon.sampling = pm_sampling_create();
    pm_shipping_init(&daemon.shipping);
    take_settings(&daemon, g_steal_pointer(&settings));
    loop(&daemon, &signals);
    gboolean futile = !daemon.terminated && pm_sampling_was_futile(daemon.sampling);
    pm_shipping_deinit(&daemon.shipping);
    pm_sampling_destroy(daemon.sampling);
    pm_daemon_settings_destroy(daemon.settings);
    *exit_status = daemon.command_status;
    return !futile || pm_fail(error, PM_ERROR_FAILED, "every capture failed");
}
