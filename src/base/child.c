#include "base/child.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/privilege.h"
#include "base/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 256 << 20 };

void pm_child_result_deinit(PmChildResult *result)
{
    g_autoptr(GString) output = result->output;
    g_autoptr(GString) errors = result->errors;
    *result = (PmChildResult){0};
}

static void lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_max);
    setrlimit(resource, &limit);
}

static void confine(void *data)
{
    const PmChildSpec *spec = data;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    lower_limit(RLIMIT_DATA, spec->memory_limit);
    /* The child holds a target's stacks, which must not reach a disk. */
    lower_limit(RLIMIT_CORE, 0);
    pm_volunteer_for_oom();
    if (spec->prepare && !spec->prepare(spec->prepare_data)) {
        static const char context[] = "cannot enter its sandbox: ";
        const char *reason = strerrordesc_np(errno);
        pm_write_all(STDERR_FILENO, context, strlen(context));
        pm_write_all(STDERR_FILENO, reason, strlen(reason));
        /* Returning would run the program unconfined. */
        _exit(1);
    }
    /* Last, because a change of user clears it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void read_ready(struct pollfd *pipe, GString *text)
{
    if (!pipe->revents)
        return;
    char block[65536];
    ssize_t got = read(pipe->fd, block, sizeof block);
    if (got > 0 && text->len < OUTPUT_LIMIT)
        g_string_append_len(text, block, got);
    else
        pm_close(&pipe->fd);
}

static gboolean has_exited(GPid pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* Returns FALSE if the deadline passed before the child ended. */
static gboolean collect(const PmChildSpec *spec, GPid pid, struct pollfd pipes[2],
                        PmChildResult *result)
{
    gint64 deadline = pm_now() + spec->time_limit;
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        struct timespec left = pm_time_left(
            spec->watch_period > 0 ? MIN(deadline, pm_now() + spec->watch_period) : deadline);
        if (ppoll(pipes, 2, &left, NULL) > 0) {
            read_ready(&pipes[0], result->output);
            read_ready(&pipes[1], result->errors);
        }
        if (spec->watch)
            spec->watch(result->output, &deadline, spec->watch_data);
        if (pm_now() >= deadline)
            return FALSE;
    }
    for (; !has_exited(pid); pm_sleep(PM_MILLISECOND / 2))
        if (pm_now() >= deadline)
            return FALSE;
    return TRUE;
}

static void confine_unwatched(void *data)
{
    const PmChildSpec *spec = data;
    lower_limit(RLIMIT_CPU, (rlim_t)(spec->time_limit / PM_SECOND + 1));
    confine(data);
}

/* Without `pipes`, nobody watches the child. */
static gboolean spawn(const PmChildSpec *spec, struct pollfd pipes[2], GPid *pid, GError **error)
{
    g_autofree int *numbers = g_new(int, spec->fd_count);
    for (guint i = 0; i < spec->fd_count; i++)
        numbers[i] = PM_CHILD_FIRST_FD + (int)i;
    GSpawnFlags flags = pipes ? 0 : G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    return g_spawn_async_with_pipes_and_fds(
        "/", (const char *const *)spec->argv, (const char *const *)spec->environment,
        flags | G_SPAWN_DO_NOT_REAP_CHILD, pipes ? confine : confine_unwatched, (void *)spec,
        spec->input, -1, -1, spec->fds, numbers, spec->fd_count, pid, NULL,
        pipes ? &pipes[0].fd : NULL, pipes ? &pipes[1].fd : NULL, error);
}

gboolean pm_child_start(const PmChildSpec *spec, GPid *pid, GError **error)
{
    return spawn(spec, NULL, pid, error);
}

static void kill_as_nobody(void *child)
{
    PmIdentity nobody = pm_identity_least("/");
    pm_identity_change_user(&nobody);
    kill(-*(GPid *)child, SIGKILL);
}

void pm_child_kill(GPid pid)
{
    /* Root can make a child nobody's with CAP_SETUID, but needs CAP_KILL to signal it then. */
    pid_t killer = kill(-pid, SIGKILL) != 0 && errno == EPERM
                       ? pm_worker_start(kill_as_nobody, &pid, NULL)
                       : 0;
    if (killer > 0)
        TEMP_FAILURE_RETRY(waitpid(killer, NULL, 0));
}

gboolean pm_child_run(const PmChildSpec *spec, PmChildResult *result, GError **error)
{
    struct pollfd pipes[2] = {{.events = POLLIN}, {.events = POLLIN}};
    GPid pid;
    if (!spawn(spec, pipes, &pid, error))
        return FALSE;

    *result = (PmChildResult){.output = g_string_new(NULL),
                              .errors = g_string_new(NULL),
                              .memory_limit = spec->memory_limit};
    result->timed_out = !collect(spec, pid, pipes, result);
    pm_child_kill(pid);
    TEMP_FAILURE_RETRY(waitpid(pid, &result->wait_status, 0));
    pm_close(&pipes[0].fd);
    pm_close(&pipes[1].fd);
    return TRUE;
}

/* Where pkglibdir is, if `here` is the bindir of an installed tree that may have moved; or NULL. */
static char *moved_library_directory(const char *here)
{
    const char *programs = PM_PROGRAM_DIR, *libraries = PM_LIBRARY_DIR;
    gsize prefix = 0;
    for (gsize i = 0; programs[i] && programs[i] == libraries[i]; i++)
        if (programs[i] == '/')
            prefix = i;
    if (!g_str_has_suffix(here, programs + prefix))
        return NULL;
    int kept = (int)(strlen(here) - strlen(programs + prefix));
    return g_strdup_printf("%.*s%s", kept, here, libraries + prefix);
}

char *pm_child_find_own(const char *name, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *here = g_path_get_dirname(self ? self : ".");
    g_autofree char *moved = moved_library_directory(here);
    const char *places[] = {here, moved ? moved : PM_LIBRARY_DIR, PM_LIBRARY_DIR};
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i], name, NULL);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&path);
    }
    pm_fail(error, PM_ERROR_FAILED,
            "%s is neither in %s nor in %s.\nFix: copy it along with pmprof.", name, here,
            places[1]);
    return NULL;
}

void pm_volunteer_for_oom(void)
{
    pm_autofd int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    pm_write_all(score, "1000", 4);
}
