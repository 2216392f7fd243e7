/*
 * GDB is watched by a watchdog process in a session of its own, which enforces the pause limit and
 * lets the target go on even if pmprof is killed or suspended meanwhile.
 */
#include "gdb/attach.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "base/worker.h"
#include "formats/gdb_output.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ATTACH_MARK "pmprof-attaching"
#define HELD_MARK "pmprof-held"
#define IN_TIME_MARK "pmprof-in-time"
#define DETACH_MARK "pmprof-detached"

/* GDB cannot wait on a pipe, so it looks at a file. This many looks take about 0.1 s. */
enum { CALLBACK_LOOKS = 5000 };

typedef struct {
    PmGdbSession *session;
    const PmGdbSettings *settings;
    const PmProcess *process;
    gint64 attached_at, detached_at;
    int report; /* the watchdog writes a Verdict here, then GDB's output or a message */
    int held;   /* it closes this once GDB holds the target */
} Attempt;

typedef struct {
    gint64 pause;
    gboolean succeeded;
    PmErrorCode code;
    gsize text_size; /* of the output or the message */
} Verdict;

static void watch(const GString *output, gint64 *deadline, void *data)
{
    Attempt *attempt = data;
    if (attempt->attached_at == 0 && strstr(output->str, ATTACH_MARK)) {
        attempt->attached_at = pm_now();
        *deadline = MIN(*deadline, attempt->attached_at + attempt->settings->pause_limit);
    }
    if (attempt->held >= 0 && strstr(output->str, HELD_MARK))
        pm_close(&attempt->held);
    enum { TAIL = 256 };
    const char *tail = output->str + output->len - MIN(output->len, TAIL);
    if (attempt->detached_at == 0 && strstr(tail, DETACH_MARK))
        attempt->detached_at = pm_now();
}

static gboolean is_stopping(const PmProcess *process, int tid)
{
    g_autoptr(GString) status = pm_status_of_thread(process->task_dir, tid);
    const char *state = status ? pm_status_field(status->str, "State") : NULL;
    return state && (*state == 'T' || pm_status_mask(status->str, "SigPnd") >> (SIGSTOP - 1) & 1);
}

static gboolean any_thread_is_stopping(const PmProcess *process)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(process->task_dir, tids);
    for (guint i = 0; i < tids->len; i++)
        if (is_stopping(process, g_array_index(tids, int, i)))
            return TRUE;
    return FALSE;
}

/* GDB attaches with SIGSTOP. If it dies before taking that back, the whole process stops. */
static void undo_stop(const PmProcess *process)
{
    enum { LOOKS = 10 };
    for (int i = 0; i < LOOKS; i++, pm_sleep(2 * PM_MILLISECOND))
        if (any_thread_is_stopping(process))
            kill(process->pid, SIGCONT);
}

static gboolean run_gdb(Attempt *attempt, PmChildResult *result, GError **error)
{
    gboolean was_stopped = any_thread_is_stopping(attempt->process);
    PmChildSpec hooks = {.watch = watch, .watch_data = attempt};
    if (!pm_gdb_session_run_live(attempt->session, &hooks, result, error))
        return FALSE;
    if (attempt->attached_at == 0 || attempt->detached_at != 0)
        return pm_gdb_check_result(attempt->settings, result, error);
    attempt->detached_at = pm_now();
    if (!was_stopped)
        undo_stop(attempt->process);
    if (result->timed_out &&
        attempt->detached_at - attempt->attached_at >= attempt->settings->pause_limit)
        return pm_fail(
            error, PM_ERROR_LIMIT,
            "GDB held process %d past the pause limit of %s and was killed; the process "
            "runs on.\nFix: raise --max-pause, or use --engine gdb, which hardly pauses.",
            attempt->process->pid, pm_duration_text(attempt->settings->pause_limit).text);
    return pm_gdb_check_result(attempt->settings, result, error);
}

static void guard(void *data)
{
    Attempt *attempt = data;
    setsid();
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    g_auto(PmChildResult) result = {0};
    g_autoptr(GError) error = NULL;
    Verdict verdict = {.succeeded = run_gdb(attempt, &result, &error)};
    verdict.pause = attempt->detached_at - attempt->attached_at;
    verdict.code = pm_error_is(error, PM_ERROR_LIMIT) ? PM_ERROR_LIMIT : PM_ERROR_FAILED;
    const char *text = verdict.succeeded ? result.output->str : error->message;
    verdict.text_size = strlen(text);
    if (pm_write_all(attempt->report, &verdict, sizeof verdict))
        pm_write_all(attempt->report, text, verdict.text_size);
}

static void await_callback(PmGdbSession *session, int done)
{
    g_autofree char *name =
        pm_gdb_session_pass_descriptor(session, fcntl(done, F_DUPFD_CLOEXEC, 0));
    pm_gdb_session_add(session,
                       "set $looks = %d\n"
                       "while $looks-- > 0\n"
                       "source %s\n"
                       "end",
                       CALLBACK_LOOKS, name);
}

/* If the watchdog ends first, GDB never reads the commands. */
static void run_callback(const PmGdbCallback *callback, int held, int done)
{
    static const char commands[] = "set $looks = 0\necho " IN_TIME_MARK "\\n\n";
    char byte;
    if (TEMP_FAILURE_RETRY(read(held, &byte, sizeof byte)) != 0)
        return;
    callback->run(callback->data);
    pm_write_all(done, commands, strlen(commands));
}

/* Given the executable, GDB does not look for one while the target is stopped. */
static void load_program(PmGdbSession *session, PmSpace *space)
{
    const PmModule *first = pm_space_module(space, pm_space_process(space)->entry_point);
    if (first && first->binary && pm_gdb_can_load(pm_binary_file(first->binary))) {
        g_autofree char *name = pm_gdb_session_pass_file(session, pm_binary_file(first->binary));
        pm_gdb_session_add(session, "exec-file %s", name);
    }
}

static void load_binaries(PmGdbSession *session, PmSpace *space)
{
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const PmModule *module =
            pm_space_module(space, g_array_index(mappings, PmMapping, i).start);
        if (module && module->binary)
            pm_gdb_session_load(session, pm_binary_file(module->binary), module->bias);
    }
}

/* GDB loads the binaries first, so the pause holds only the unwinding. */
static void write_script(const Attempt *attempt, PmSpace *space, const PmGdbCallback *callback,
                         int done)
{
    PmGdbSession *session = attempt->session;
    int reader = attempt->process->reader;
    load_program(session, space);
    load_binaries(session, space);
    pm_gdb_session_add(session, "echo " ATTACH_MARK "\\n\nattach %d\necho " HELD_MARK "\\n",
                       attempt->settings->is_targets ? pm_inner_id(reader) : reader);
    pm_gdb_session_add_backtrace(session);
    if (callback->run)
        await_callback(session, done);
    pm_gdb_session_add(session, "detach\necho " DETACH_MARK "\\n");
}

static GHashTable *read_report(int report, PmGdbCallback *callback, gint64 *pause, GError **error)
{
    lseek(report, 0, SEEK_SET);
    g_autoptr(GString) content = pm_read_all(report, G_MAXINT);
    Verdict verdict;
    if (content && content->len >= sizeof verdict)
        memcpy(&verdict, content->str, sizeof verdict);
    if (!content || content->len < sizeof verdict ||
        verdict.text_size > content->len - sizeof verdict) {
        pm_fail(error, PM_ERROR_FAILED, "the process that watched GDB was killed");
        return NULL;
    }
    *pause = verdict.pause;
    char *text = content->str + sizeof verdict;
    if (!verdict.succeeded) {
        pm_fail(error, verdict.code, "%s", text);
        return NULL;
    }
    callback->was_in_time = strstr(text, "\n" IN_TIME_MARK "\n") != NULL;
    return pm_gdb_output_frames(text);
}

GHashTable *pm_gdb_attach(const PmGdbSettings *settings, PmSpace *space, PmGdbCallback *callback,
                          gint64 *pause, GError **error)
{
    *pause = 0;
    pm_autofd int report = pm_memory_file("", 0, error);
    pm_autofd int done = report < 0 ? -1 : pm_memory_file("", 0, error);
    int ends[2];
    if (done < 0 || !g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return NULL;
    pm_autofd int held = ends[0];
    const PmProcess *process = pm_space_process(space);
    g_autoptr(PmGdbSession) session = pm_gdb_session_create(settings, process);
    Attempt attempt = {session, settings, process, .report = report, .held = ends[1]};
    write_script(&attempt, space, callback, done);
    pid_t watchdog = pm_worker_start(guard, &attempt, error);
    pm_close(&attempt.held);
    if (watchdog < 0)
        return NULL;
    if (callback->run)
        run_callback(callback, held, done);
    TEMP_FAILURE_RETRY(waitpid(watchdog, NULL, 0));
    return read_report(report, callback, pause, error);
}
