#include "naming/helper.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "proc/headroom.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define FETCH_SECONDS 600
#define LEAST_MEMORY (G_GUINT64_CONSTANT(128) << 20)
#define MOST_MEMORY (G_GUINT64_CONSTANT(8) << 30)

static guint64 memory_limit(guint64 file_bytes)
{
#ifdef __SANITIZE_ADDRESS__
    /* The sanitizer's shadow memory would count. */
    file_bytes = G_MAXINT64 / 2;
#endif
    guint64 share = pm_headroom_bytes() / (PM_MOST_PARSERS + 1);
    return CLAMP(share, LEAST_MEMORY, MOST_MEMORY) + file_bytes;
}

static gboolean spawn(PmHelper *helper, const char *argument, PmChildSpec spec, int cancel,
                      GError **error)
{
    g_autofree char *program = pm_child_find_own(PM_SYMBOLIZER_PROGRAM, error);
    if (!program)
        return FALSE;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pm_fail_errno(error, "cannot start " PM_SYMBOLIZER_PROGRAM);
    pm_autofd int far_end = ends[1];
    char *argv[] = {program, (char *)argument, NULL};
    spec.argv = argv;
    spec.input = far_end;
    *helper = (PmHelper){{ends[0], cancel, pm_now() + spec.time_limit}, 0, spec.time_limit};
    if (pm_child_start(&spec, &helper->pid, error))
        return TRUE;
    helper->pid = 0;
    pm_close(&helper->channel.socket);
    return FALSE;
}

gboolean pm_helper_start(PmHelper *helper, guint64 file_bytes, gint64 time_limit, int cancel,
                         GError **error)
{
    char *nothing[] = {NULL};
    PmChildSpec spec = {
        .environment = nothing, .time_limit = time_limit, .memory_limit = memory_limit(file_bytes)};
    return spawn(helper, NULL, spec, cancel, error);
}

static int reap(PmHelper *helper)
{
    int status = 0;
    pm_child_kill(helper->pid);
    TEMP_FAILURE_RETRY(waitpid(helper->pid, &status, 0));
    helper->pid = 0;
    pm_close(&helper->channel.socket);
    return status;
}

void pm_helper_stop(PmHelper *helper)
{
    if (helper->pid != 0)
        reap(helper);
}

static void explain_silence(PmHelper *helper, GError **error)
{
    gboolean is_late = pm_now() >= helper->channel.deadline;
    int status = reap(helper);
    if (pm_channel_is_cancelled(&helper->channel))
        pm_fail(error, PM_ERROR_GONE, "it was cancelled");
    else if (is_late)
        pm_fail(error, PM_ERROR_INVALID, PM_SYMBOLIZER_PROGRAM " did not finish within %s",
                pm_duration_text(helper->time_limit).text);
    else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        pm_fail(error, PM_ERROR_INVALID, PM_SYMBOLIZER_PROGRAM " crashed or ran out of memory (%s)",
                g_strsignal(WTERMSIG(status)));
    else
        pm_fail(error, PM_ERROR_INVALID, PM_SYMBOLIZER_PROGRAM " ended without an answer");
}

static json_t *exchange(PmHelper *helper, json_t *message, int fd, int *answer_fd, GError **error)
{
    g_autoptr(json_t) answer = pm_channel_send(&helper->channel, message, fd)
                                   ? pm_channel_receive(&helper->channel, answer_fd)
                                   : NULL;
    const char *problem = pm_json_text(answer, "error");
    if (!answer)
        explain_silence(helper, error);
    else if (problem)
        pm_fail(error, PM_ERROR_FAILED, "%.300s", problem);
    return problem ? NULL : g_steal_pointer(&answer);
}

json_t *pm_helper_exchange(PmHelper *helper, json_t *message, int fd, GError **error)
{
    return exchange(helper, message, fd, NULL, error);
}

/* What libdebuginfod and libcurl read, and none of pmprof's secrets. */
static char **fetch_environment(void)
{
    g_auto(GStrv) all = g_get_environ();
    char **kept = g_new0(char *, g_strv_length(all) + 1), **end = kept;
    for (char **variable = all; *variable; variable++)
        if (!g_str_has_prefix(*variable, "PMPROF_"))
            *end++ = g_strdup(*variable);
    /* The helper starts in another directory. */
    const char *cache = g_getenv("DEBUGINFOD_CACHE_PATH");
    g_autofree char *absolute = cache ? g_canonicalize_filename(cache, NULL) : NULL;
    if (absolute)
        kept = g_environ_setenv(kept, "DEBUGINFOD_CACHE_PATH", absolute, TRUE);
    return g_environ_setenv(kept, "DEBUGINFOD_MAXTIME", G_STRINGIFY(FETCH_SECONDS), FALSE);
}

int pm_helper_fetch(const char *build_id, int cancel, GError **error)
{
    g_auto(GStrv) environment = fetch_environment();
    PmChildSpec spec = {.environment = environment,
                        .time_limit = FETCH_SECONDS * PM_SECOND,
                        .memory_limit = memory_limit(0)};
    g_auto(PmHelper) helper = {0};
    int fd = -1;
    if (spawn(&helper, PM_SYMBOLIZER_FETCH, spec, cancel, error))
        json_decref(exchange(&helper, json_pack("{ss}", "fetch", build_id), -1, &fd, error));
    return fd;
}
