#include "daemon/supervisor.h"

#include "base/clock.h"
#include "base/command.h"
#include "base/log.h"
#include "base/units.h"
#include "base/worker.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_RESTART_GAP (250 * PM_MILLISECOND)
#define MOST_RESTART_GAP (60 * PM_SECOND)

/* Enough for a last upload, and within the 10 s that Docker gives a container to stop. */
#define WORKER_END_LIMIT (5 * PM_SECOND)

typedef struct {
    PmSupervisedWork work;
    void *data;
    sigset_t signals;
    pid_t self;
    pid_t command, worker; /* 0 while there is none */
    int command_status;
    gint64 start_at; /* of the next worker, or PM_NEVER */
    gint64 started_at, restart_gap;
} Supervisor;

/* A write to a full pipe would keep signals from the command. */
static gboolean log_is_writable(void)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) > 0;
}

static void schedule_restart(Supervisor *supervisor, const char *cause)
{
    gboolean was_stable = pm_now() - supervisor->started_at > MOST_RESTART_GAP;
    supervisor->restart_gap =
        CLAMP(was_stable ? 0 : 2 * supervisor->restart_gap, LEAST_RESTART_GAP, MOST_RESTART_GAP);
    supervisor->start_at = pm_now() + supervisor->restart_gap;
    if (log_is_writable())
        pm_log("sampling has stopped (%s), and starts again in %s; the command runs on", cause,
               pm_duration_text(supervisor->restart_gap).text);
}

static void run_worker(void *data)
{
    const Supervisor *supervisor = data;
    prctl(PR_SET_PDEATHSIG, PM_SIGNAL_END_WORKER);
    /* The supervisor may have been killed before that. */
    if (getppid() == supervisor->self)
        supervisor->work(supervisor->command, supervisor->data);
}

static void start_worker(Supervisor *supervisor)
{
    g_autoptr(GError) error = NULL;
    supervisor->started_at = pm_now();
    supervisor->start_at = PM_NEVER;
    pid_t pid = pm_worker_start(run_worker, supervisor, &error);
    if (pid < 0)
        schedule_restart(supervisor, error->message);
    else
        supervisor->worker = pid;
}

/* A container's first process also inherits orphans, which only need reaping. */
static void reap_children(Supervisor *supervisor)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == supervisor->command) {
            supervisor->command = 0;
            supervisor->command_status = pm_command_exit_status(status);
        } else if (pid == supervisor->worker) {
            supervisor->worker = 0;
            if (status != 0 && supervisor->command != 0)
                schedule_restart(supervisor,
                                 WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "Failed");
        }
    }
}

static void handle_next_signal(Supervisor *supervisor, gint64 deadline)
{
    struct timespec left = pm_time_left(deadline);
    siginfo_t signal;
    int number = sigtimedwait(&supervisor->signals, &signal, deadline == PM_NEVER ? NULL : &left);
    if (number == SIGCHLD)
        reap_children(supervisor);
    else if (number == SIGHUP && supervisor->worker != 0)
        kill(supervisor->worker, SIGHUP);
    else if (number > 0 && number != SIGHUP && supervisor->command != 0)
        pm_command_forward(supervisor->command, &signal);
}

static void end_worker(Supervisor *supervisor)
{
    if (supervisor->worker != 0)
        kill(supervisor->worker, PM_SIGNAL_END_WORKER);
    gint64 deadline = pm_now() + WORKER_END_LIMIT;
    while (supervisor->worker != 0 && pm_now() < deadline)
        handle_next_signal(supervisor, deadline);
    /* It is not waited for: on a file system that hangs, even SIGKILL may not end it. */
    if (supervisor->worker != 0)
        kill(supervisor->worker, SIGKILL);
}

gboolean pm_supervisor_run(char **command, PmSupervisedWork work, void *data, int *exit_status,
                           GError **error)
{
    Supervisor supervisor = {.work = work, .data = data, .self = getpid()};
    sigset_t before;
    pm_command_block_signals(&supervisor.signals, &before);
    if ((supervisor.command = pm_command_start(command, &before, error)) < 0) {
        *exit_status = pm_command_start_status(*error);
        return FALSE;
    }
    /* Only now, or the command would inherit these. */
    pm_log_survive_write_errors();
    sigaddset(&supervisor.signals, PM_SIGNAL_END_WORKER);
    sigprocmask(SIG_BLOCK, &supervisor.signals, NULL);
    while (supervisor.command != 0) {
        if (pm_now() >= supervisor.start_at)
            start_worker(&supervisor);
        handle_next_signal(&supervisor, supervisor.start_at);
    }
    end_worker(&supervisor);
    *exit_status = supervisor.command_status;
    return TRUE;
}
