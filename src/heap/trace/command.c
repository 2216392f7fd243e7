#include "heap/trace/command.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/command.h"
#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "heap/profile/command_directory.h"
#include "heap/trace/block_queries.h"
#include "heap/trace/decoder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_GAP (10 * PM_MILLISECOND)

/* What outlives the command is waited for this long in silence, and after a signal no longer. */
#define GRACE (2 * PM_SECOND)

typedef struct {
    const PmTracedCommand *command;
    PmRingReader *reader;
    PmSlotDecoder *decoder;
    gint64 start;
    int queries;
    sigset_t blocked;
    pid_t pid;
    int wait_status;
    gint64 ended_at; /* 0 while the command runs */
    gboolean has_children, has_had_signal, has_said_waiting, is_told_to_stop;
} Run;

static char *find_library(GError **error)
{
    g_autofree char *path = pm_child_find_own(PM_MALLOC_LIBRARY, error);
    if (!path || !strpbrk(path, " :"))
        return g_steal_pointer(&path);
    /* LD_PRELOAD cannot quote, but the command can reach a descriptor of pmprof's. */
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), open(path, O_RDONLY | O_CLOEXEC));
}

static gboolean set_environment(const char *directory, GError **error)
{
    g_autofree char *library = find_library(error);
    g_autofree char *ring = g_build_filename(directory, PM_RING_FILE, NULL);
    if (!library)
        return FALSE;
    g_setenv(PM_RING_VARIABLE, ring, TRUE);
    pm_command_extend_variable("LD_PRELOAD", ":", library, TRUE);
    /* AddressSanitizer would end the program, for not being the first library. */
    pm_command_extend_variable("ASAN_OPTIONS", ":", "verify_asan_link_order=0", FALSE);
    return TRUE;
}

static void reap(Run *run)
{
    pid_t pid;
    for (int status; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        pm_ring_read(run->reader, pm_slot_decoder_take, run->decoder);
        pm_slot_decoder_end_child(run->decoder, pid, status);
        if (pid == run->pid) {
            run->wait_status = status;
            run->ended_at = pm_now();
        }
    }
    run->has_children = pid == 0;
}

static void take_signals(Run *run)
{
    for (siginfo_t signal; sigtimedwait(&run->blocked, &signal, &(struct timespec){0}) > 0;) {
        gboolean ends = signal.si_signo != SIGUSR1 && signal.si_signo != SIGUSR2;
        if (signal.si_signo == SIGCHLD) {
            reap(run);
        } else if (run->ended_at == 0) {
            pm_command_forward(run->pid, &signal);
            run->has_had_signal |= ends && signal.si_signo != SIGHUP;
        } else {
            run->is_told_to_stop |= ends;
        }
    }
}

static gboolean goes_on(Run *run)
{
    if (!run->has_children || run->is_told_to_stop)
        return FALSE;
    if (run->ended_at == 0 || pm_now() - run->ended_at < GRACE)
        return TRUE;
    if (!run->has_had_signal && !run->has_said_waiting)
        pm_log(
            "the command has ended, and what it started is still traced. Ctrl-C, or a SIGTERM to "
            "%d, ends the trace.",
            getpid());
    run->has_said_waiting = TRUE;
    return !run->has_had_signal;
}

static void log_untraced(const PmRing *ring)
{
    guint missed = ring->turned_away, unreached = 0;
    if (missed > 0)
        pm_log(
            "%u process%s not traced: more than %d ran at once, or the kernel refused them 17 MiB "
            "of address space with MADV_WIPEONFORK",
            missed, missed == 1 ? " was" : "es were", PM_RING_PROCESSES);
    for (guint i = 0; i < PM_RING_STARTS; i++)
        unreached += ring->starts[i] > 0;
    if (unreached > 0)
        pm_log("the command started %u program%s that pmprof could not get into: static, setuid, "
               "in another root, or without LD_PRELOAD and " PM_RING_VARIABLE " in the environment",
               unreached, pm_plural(unreached));
}

static gboolean attend(Run *run, GError **error)
{
    PmEventSink *sink = run->command->sink;
    for (gint64 next_look = 0; goes_on(run);) {
        if (pm_ring_read(run->reader, pm_slot_decoder_take, run->decoder) < PM_RING_SLOTS / 4)
            pm_ring_await(run->reader, POLL_GAP);
        take_signals(run);
        if (pm_now() < next_look)
            continue;
        next_look = pm_now() + POLL_GAP;
        pm_slot_decoder_look_around(run->decoder);
        pm_block_queries_answer(run->queries, run->decoder, sink, run->start);
        if (!sink->flush(sink, error))
            return FALSE;
    }
    pm_slot_decoder_finish(run->decoder, !run->has_children);
    log_untraced(pm_ring_reader_ring(run->reader));
    return sink->flush(sink, error);
}

static gboolean run_with_ring(Run *run, int *exit_status, GError **error)
{
    sigset_t before;
    pm_command_block_signals(&run->blocked, &before);
    /* A daemon's processes then stay pmprof's to wait for. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    run->pid = pm_command_start_for_status(run->command->argv, &before, exit_status, error);
    if (run->pid < 0)
        return FALSE;
    pm_log_survive_write_errors();
    g_autoptr(GError) problem = NULL;
    gboolean done = attend(run, &problem);
    g_clear_pointer(&run->reader, pm_ring_reader_destroy);
    if (!done && run->ended_at == 0)
        pm_log("the trace has failed, and the command runs on without it");
    *exit_status = run->ended_at != 0 ? pm_command_exit_status(run->wait_status)
                                      : pm_command_wait(run->pid, &run->blocked);
    if (!done)
        g_propagate_error(error, g_steal_pointer(&problem));
    return done;
}

gboolean pm_traced_command_run(const PmTracedCommand *command, int *exit_status, GError **error)
{
    g_auto(PmCommandDirectory) directory;
    Run run = {command, .start = pm_now(), .has_children = TRUE};
    if (!pm_command_directory_make(&directory, error) || !set_environment(directory.path, error) ||
        !(run.reader = pm_ring_reader_create(directory.fd, command->sample_bytes, error)))
        return FALSE;
    pm_autofd int queries = run.queries = command->sample_bytes == 0 && command->sink->find_block
                                              ? pm_block_queries_listen(directory.fd)
                                              : -1;
    g_autoptr(PmSlotDecoder) decoder = run.decoder = pm_slot_decoder_create(
        run.reader, command->sink, run.start, command->binaries, command->pool);
    gboolean done = run_with_ring(&run, exit_status, error);
    g_clear_pointer(&run.reader, pm_ring_reader_destroy);
    return done;
}
