#include "base/command.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void become_command(char **argv, const sigset_t *mask, int failure_pipe)
{
    /* Under Yama, this lets pmprof's other children read the command too. */
    prctl(PR_SET_PTRACER, getppid());
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    int number = errno;
    pm_write_all(failure_pipe, &number, sizeof number);
    raise(SIGKILL);
}

pid_t pm_command_start(char **argv, const sigset_t *mask, GError **error)
{
    int failure[2] = {-1, -1};
    pid_t pid = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0)
        become_command(argv, mask, failure[1]);
    int number = errno;
    pm_close(&failure[1]);
    if (pid > 0 && read(failure[0], &number, sizeof number) > 0) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    pm_close(&failure[0]);
    errno = number;
    if (pid < 0)
        pm_fail_errno(error, "cannot run %s", argv[0]);
    return pid;
}

int pm_command_start_status(const GError *error)
{
    enum { CANNOT_RUN = 126, NOT_FOUND = 127 };
    return pm_error_is(error, PM_ERROR_NOT_FOUND) ? NOT_FOUND : CANNOT_RUN;
}

void pm_command_forward(pid_t command, const siginfo_t *signal)
{
    if (signal->si_code != SI_KERNEL || getpgid(command) != getpgrp())
        kill(command, signal->si_signo);
}

int pm_command_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void pm_command_block_signals(sigset_t *blocked, sigset_t *before)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigemptyset(blocked);
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(blocked, numbers[i]);
    sigprocmask(SIG_BLOCK, blocked, before);
    /* Each stop of a traced thread would raise a SIGCHLD too. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
}

gboolean pm_command_handle_signal(pid_t command, const siginfo_t *signal, gint64 *cpu_time)
{
    if (signal->si_signo != SIGCHLD)
        pm_command_forward(command, signal);
    for (;;) {
        siginfo_t ended = {0};
        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0 ||
            ended.si_pid == command)
            return ended.si_pid != command;
        struct rusage usage;
        if (wait4(ended.si_pid, NULL, 0, &usage) > 0 && cpu_time)
            *cpu_time += pm_usage_cpu_time(&usage);
    }
}

gboolean pm_command_add_own_time(pid_t command, gint64 *cpu_time)
{
    /* The C library's waitid lacks the last argument. */
    siginfo_t ended = {0};
    struct rusage usage = {0};
    syscall(SYS_waitid, P_PID, command, &ended, WEXITED | WNOHANG | WNOWAIT, &usage);
    *cpu_time += pm_usage_cpu_time(&usage);
    return ended.si_code == CLD_EXITED;
}

int pm_command_wait(pid_t command, const sigset_t *blocked)
{
    siginfo_t signal = {.si_signo = SIGCHLD};
    while (pm_command_handle_signal(command, &signal, NULL))
        TEMP_FAILURE_RETRY(sigwaitinfo(blocked, &signal));
    int status = 0;
    waitpid(command, &status, 0);
    return pm_command_exit_status(status);
}

void pm_command_extend_variable(const char *name, const char *separator, const char *addition,
                                gboolean goes_first)
{
    const char *before = g_getenv(name) ?: "";
    g_autofree char *value = g_strconcat(goes_first ? addition : before, *before ? separator : "",
                                         goes_first ? before : addition, NULL);
    g_setenv(name, value, TRUE);
}

pid_t pm_command_start_for_status(char **argv, const sigset_t *mask, int *exit_status,
                                  GError **error)
{
    g_autoptr(GError) problem = NULL;
    pid_t command = pm_command_start(argv, mask, &problem);
    if (command < 0) {
        *exit_status = pm_command_start_status(problem);
        pm_fail(error, PM_ERROR_FAILED, "%s", problem->message);
    }
    return command;
}
