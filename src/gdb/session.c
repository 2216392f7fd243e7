#include "gdb/session.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/privilege.h"
#include "base/units.h"
#include "container/namespaces.h"
#include "proc/headroom.h"
#include "proc/memory_reservation.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define END_MARK "pmprof-end"
#define WATCH_PERIOD (4 * PM_MILLISECOND)

/* With less, GDB does not get through its own start. */
enum { LEAST_MEMORY = 32 << 20 };

/* GDB is killed once the headroom has fallen to this part of what it was. */
enum { HEADROOM_DIVISOR = 4 };

static const char setup_script[] = {
#include "scripts/gdb/setup.gdb.inc"
};
static const char backtrace_script[] = {
#include "scripts/gdb/backtrace.gdb.inc"
};

struct PmGdbSession {
    const PmGdbSettings *settings;
    const PmProcess *target;
    GString *script;
    GArray *fds;        /* owned */
    GHashTable *loaded; /* by bias and file */
    PmHeadroomWatch headroom;
    gboolean lacks_memory;
};

char *pm_gdb_locate(const PmGdbSettings *settings, GError **error)
{
    g_autofree char *found = g_find_program_in_path(settings->program);
    if (found)
        return g_canonicalize_filename(found, NULL);
    pm_fail(error, PM_ERROR_NOT_FOUND,
            "cannot find GDB as '%s'.\nFix: install gdb or gdb-minimal, or give --gdb PATH.",
            settings->program);
    return NULL;
}

PmGdbSession *pm_gdb_session_create(const PmGdbSettings *settings, const PmProcess *target)
{
    PmGdbSession *session = g_new(PmGdbSession, 1);
    *session = (PmGdbSession){settings, target, g_string_new(setup_script),
                              g_array_new(FALSE, FALSE, sizeof(int)),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_array_set_clear_func(session->fds, (GDestroyNotify)pm_close);
    return session;
}

void pm_gdb_session_destroy(PmGdbSession *session)
{
    g_string_free(session->script, TRUE);
    g_array_unref(session->fds);
    g_hash_table_unref(session->loaded);
    g_free(session);
}

void pm_gdb_session_add(PmGdbSession *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(session->script, format, arguments);
    va_end(arguments);
    g_string_append_c(session->script, '\n');
}

void pm_gdb_session_add_backtrace(PmGdbSession *session)
{
    g_string_append(session->script, backtrace_script);
}

char *pm_gdb_session_pass_descriptor(PmGdbSession *session, int fd)
{
    if (fd < 0)
        return g_strdup("/dev/null");
    g_array_append_val(session->fds, fd);
    return g_strdup_printf("/proc/self/fd/%u", PM_CHILD_FIRST_FD + session->fds->len - 1);
}

/* A sparse file can have any size, and its copy would not be sparse. */
static int copy_file(PmGdbSession *session, const PmElfFile *file)
{
    session->lacks_memory = session->lacks_memory || !pm_reserve(PM_MEMORY_OPTIONAL, file->size);
    return session->lacks_memory ? -1 : pm_memory_file(file->bytes, file->size, NULL);
}

char *pm_gdb_session_pass_file(PmGdbSession *session, const PmElfFile *file)
{
    /*
     * GDB opens the descriptor's file anew, so one that it may not read goes as a copy. So does
     * any for a target's own GDB, which could open it for writing.
     */
    struct stat status;
    gboolean is_public =
        !session->settings->is_targets && fstat(file->fd, &status) == 0 && status.st_mode & S_IROTH;
    g_autofree char *path = pm_gdb_session_pass_descriptor(
        session, is_public ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : copy_file(session, file));
    /* Without the prefix, GDB would resolve the link and later open whatever has that name. */
    return g_strconcat("target:", path, NULL);
}

gboolean pm_gdb_can_load(const PmElfFile *file)
{
    size_t names;
    return elf_getshdrstrndx(file->elf, &names) == 0 && names != 0;
}

void pm_gdb_session_load(PmGdbSession *session, const PmElfFile *file, guint64 bias)
{
    if (!pm_gdb_can_load(file))
        return;
    char *key = g_strdup_printf("%d %" G_GUINT64_FORMAT, file->fd, bias);
    if (!g_hash_table_add(session->loaded, key))
        return;
    g_autofree char *name = pm_gdb_session_pass_file(session, file);
    pm_gdb_session_add(session, "add-symbol-file %s -o 0x%" G_GINT64_MODIFIER "x", name, bias);
}

void pm_gdb_session_load_core(PmGdbSession *session, int core)
{
    g_autofree char *name = pm_gdb_session_pass_descriptor(session, core);
    pm_gdb_session_add(session, "core-file %s", name);
}

/* GDB gets none of pmprof's secrets, no home to write caches in, and no debuginfod server. */
static char **build_environment(void)
{
    static const char *const fixed[] = {"LC_ALL=C", "HOME=/nonexistent", "TERM=dumb",
                                        "MALLOC_ARENA_MAX=2", NULL};
    char **environment = g_strdupv((char **)fixed);
    static const char *const kept[] = {"PATH", "LD_LIBRARY_PATH"};
    for (gsize i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_getenv(kept[i]))
            environment = g_environ_setenv(environment, kept[i], g_getenv(kept[i]), TRUE);
    return environment;
}

static gboolean fail_for_headroom(GError **error)
{
    return pm_fail(error, PM_ERROR_FAILED, PM_NO_HEADROOM " for GDB");
}

static gboolean run_within_headroom(PmGdbSession *session, PmChildSpec spec, PmChildResult *result,
                                    GError **error)
{
    guint64 wanted = session->settings->memory_limit;
    spec.memory_limit = pm_reserve_up_to(PM_MEMORY_OPTIONAL, wanted);
    session->lacks_memory |= spec.memory_limit < MIN(wanted, LEAST_MEMORY);
    pm_headroom_watch_start(&session->headroom, HEADROOM_DIVISOR, PM_HEADROOM_MARGIN);
    gboolean has_run = !session->lacks_memory && pm_child_run(&spec, result, error);
    pm_reservation_release();
    if (session->lacks_memory)
        fail_for_headroom(error);
    return has_run && !session->lacks_memory;
}

static gboolean start(PmGdbSession *session, char *program, PmChildSpec spec, PmChildResult *result,
                      GError **error)
{
    pm_gdb_session_add(session, "echo \\n" END_MARK "\\n");
    /* Not the host's /dev/null, which a container's GDB should get no hold of. */
    pm_autofd int nothing = spec.input = pm_memory_file("", 0, error);
    int script =
        nothing < 0 ? -1 : pm_memory_file(session->script->str, session->script->len, error);
    if (script < 0)
        return FALSE;
    g_autofree char *script_name = pm_gdb_session_pass_descriptor(session, script);
    g_auto(GStrv) environment = build_environment();
    spec.argv =
        (char *[]){program, "-nx", "-batch", "-iex", "set auto-load off", "-x", script_name, NULL};
    spec.environment = environment;
    spec.fds = (const int *)session->fds->data;
    spec.fd_count = session->fds->len;
    spec.time_limit = session->settings->time_limit;
    return run_within_headroom(session, spec, result, error);
}

static gboolean start_in_target(PmGdbSession *session, gboolean is_live, PmChildSpec spec,
                                PmChildResult *result, GError **error)
{
    g_autofree char *program =
        pm_namespaces_find_program(session->target, session->settings->program);
    if (!program) {
        pm_fail(error, PM_ERROR_NOT_FOUND,
                "cannot find GDB as '%s' in the root of process %d; try --gdb-from host",
                session->settings->program, session->target->pid);
        return FALSE;
    }
    g_autoptr(PmNamespaces) namespaces = spec.prepare_data =
        pm_namespaces_open(session->target, is_live, error);
    spec.prepare = pm_namespaces_enter;
    return namespaces && start(session, program, spec, result, error);
}

static gboolean launch(PmGdbSession *session, gboolean is_live, PmChildSpec spec,
                       PmChildResult *result, GError **error)
{
    if (session->settings->is_targets)
        return start_in_target(session, is_live, spec, result, error);
    g_autofree char *program = pm_gdb_locate(session->settings, error);
    if (!program)
        return FALSE;
    /* A live GDB signals its target, and opens its /proc/PID/mem for writing, whoever owns it. */
    const guint32 to_trace = 1U << CAP_SYS_PTRACE | 1U << CAP_KILL | 1U << CAP_DAC_OVERRIDE;
    PmIdentity identity =
        is_live ? (PmIdentity){geteuid(), getegid(), to_trace, TRUE} : pm_identity_least(program);
    spec.prepare = pm_identity_assume;
    spec.prepare_data = &identity;
    return start(session, program, spec, result, error);
}

gboolean pm_gdb_session_run_live(PmGdbSession *session, const PmChildSpec *hooks,
                                 PmChildResult *result, GError **error)
{
    return launch(session, TRUE, *hooks, result, error);
}

static void watch_headroom(const GString *output G_GNUC_UNUSED, gint64 *deadline, void *data)
{
    PmGdbSession *session = data;
    session->lacks_memory = pm_headroom_watch_is_low(&session->headroom);
    if (session->lacks_memory)
        *deadline = 0;
}

GString *pm_gdb_session_run(PmGdbSession *session, GError **error)
{
    PmChildSpec hooks = {
        .watch = watch_headroom, .watch_data = session, .watch_period = WATCH_PERIOD};
    g_auto(PmChildResult) result = {0};
    if (!launch(session, FALSE, hooks, &result, error) ||
        !pm_gdb_check_result(session->settings, &result, error))
        return NULL;
    return g_steal_pointer(&result.output);
}

static char *last_line(const GString *text)
{
    g_autofree char *copy = g_strchomp(g_strdup(text->str));
    const char *newline = strrchr(copy, '\n');
    return g_strdup_printf("%.300s", newline ? newline + 1 : *copy ? copy : "it gave no reason");
}

static gboolean ran_out_of_memory(const PmChildResult *result)
{
    return strstr(result->errors->str, "memory exhausted") ||
           strstr(result->errors->str, "bad_alloc") ||
           strstr(result->errors->str, "Cannot allocate memory");
}

gboolean pm_gdb_check_result(const PmGdbSettings *settings, const PmChildResult *result,
                             GError **error)
{
    /* The exit status proves nothing: GDB can exit 0 after a failure, and 1 after a warning. */
    if (strstr(result->output->str, "\n" END_MARK "\n"))
        return TRUE;
    if (result->timed_out)
        return pm_fail(error, PM_ERROR_FAILED,
                       "GDB did not finish within %s (--gdb-timeout) and was killed",
                       pm_duration_text(settings->time_limit).text);
    if (ran_out_of_memory(result) && result->memory_limit < settings->memory_limit)
        return fail_for_headroom(error);
    if (ran_out_of_memory(result))
        return pm_fail(error, PM_ERROR_FAILED, "GDB ran out of its %s of memory (--gdb-memory)",
                       pm_size_text(settings->memory_limit).text);
    g_autofree char *reason = last_line(result->errors);
    if (WIFSIGNALED(result->wait_status))
        return pm_fail(error, PM_ERROR_FAILED, "GDB crashed (%s): %s",
                       g_strsignal(WTERMSIG(result->wait_status)), reason);
    return pm_fail(error, PM_ERROR_FAILED, "GDB failed: %s", reason);
}
