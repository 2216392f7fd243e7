#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/heap.h"
#include "cli/values.h"
#include "heap/profile/own_profiler.h"
#include "heap/trace/command.h"
#include "heap/trace/program_check.h"
#include "heap/trace/recorder.h"
#include "heap/trace/stream.h"
#include "preload/ring.h"
#include "profile/trace_timeline.h"
#include "render/trace/trace_report.h"
#include "store/trace/trace_file.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define AT(field) offsetof(PmHeapSettings, field)
#define USUAL_PATH "heap-trace.db"
#define USUAL_MIN_AGE (10 * PM_SECOND)

enum { SUMMED_UP = 5 }; /* processes */

const PmOption pm_heap_trace_options[] = {
    {"stream", "FILE", pm_parse_text, AT(profile.stream),
     "Write the events to this file or pipe, and keep nothing"},
    {"from", "FILE", pm_parse_text, AT(profile.from),
     "Read the events of --stream, and run no command; - is standard input"},
    {0},
};

static PmProgramCheck check_command(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    return path ? pm_program_check(path) : (PmProgramCheck){0};
}

gboolean pm_heap_check_command(const char *command)
{
    PmProgramCheck check = check_command(command);
    if (check.has_profiler)
        pm_log("%s has jemalloc linked in, whose own profiler is used: it samples, and has no "
               "lifetimes or peak",
               command);
    else if (check.obstacle)
        pm_log("%s %s", command, check.obstacle);
    return check.has_profiler;
}

gboolean pm_heap_refuse_empty(const char *command, gboolean has_begun, GError **error)
{
    const char *obstacle = check_command(command).obstacle;
    return pm_fail(error, PM_ERROR_FAILED, "no allocation was seen: %s %s", command,
                   obstacle ? obstacle
                   : has_begun
                       ? "called no malloc, or only ran programs that are static, setuid or "
                         "started without LD_PRELOAD"
                       : "did not load " PM_MALLOC_LIBRARY);
}

typedef struct {
    PmTraceWriter *writer;
    guint begun, kept;
    GString *summary;
} Saving;

static void save_lifetime(void *saving, const PmTrace *trace, const PmLifetime *lifetime)
{
    pm_trace_writer_add_lifetime(((Saving *)saving)->writer, trace->id, lifetime);
}

static void save_trace(void *data, PmTrace *ended)
{
    Saving *saving = data;
    g_autoptr(PmTrace) trace = ended;
    saving->begun++;
    saving->kept += trace->sites->len > 0;
    if (trace->sites->len == 0 && !trace->note && trace->ending != PM_ENDING_SIGNAL)
        return;
    pm_trace_writer_add_trace(saving->writer, trace);
    if (saving->kept <= SUMMED_UP || trace->id == 1) {
        g_autofree char *line = pm_trace_summary(trace);
        g_string_append_printf(saving->summary, "%s\n", line);
    }
}

static gboolean check_saving(void *saving, GError **error)
{
    return pm_trace_writer_check(((Saving *)saving)->writer, error);
}

static gboolean save_own_profile(PmHeapSettings *settings, const PmTraceRun *run, Saving *saving,
                                 PmBinaries *binaries, PmPool *pool, GError **error)
{
    g_autoptr(GPtrArray) timelines =
        pm_own_profiler_run(settings->arguments, PM_USUAL_COMMAND_SAMPLE_BYTES, binaries, pool,
                            &settings->exit_status, error);
    for (guint i = 0; timelines && i < timelines->len; i++) {
        pm_heap_timeline_finish(timelines->pdata[i], 0);
        PmTrace *trace = pm_trace_from_timeline(timelines->pdata[i], run->started_us, pool);
        trace->id = i + 1;
        save_trace(saving, trace);
    }
    return timelines != NULL;
}

/* From `stream`, or without one from the command. */
static gboolean record(PmHeapSettings *settings, PmStreamReader *stream, const PmTraceRun *run,
                       Saving *saving, PmBinaries *binaries, PmPool *pool, GError **error)
{
    if (!stream && pm_heap_check_command(*settings->arguments))
        return save_own_profile(settings, run, saving, binaries, pool, error);
    PmRecorder recorder = {.settings = {run->min_age, .take_lifetime = save_lifetime, saving},
                           save_trace,
                           check_saving,
                           pool};
    pm_recorder_init(&recorder);
    gboolean done = stream
                        ? pm_stream_reader_run(stream, &recorder.sink, &(gboolean){0}, error)
                        : pm_traced_command_run(&(PmTracedCommand){settings->arguments, 0,
                                                                   &recorder.sink, binaries, pool},
                                                &settings->exit_status, error);
    pm_recorder_finish(&recorder);
    return done;
}

static gboolean save(PmHeapSettings *settings, PmStreamReader *stream, PmTraceRun *run,
                     PmBinaries *binaries, PmPool *pool, GError **error)
{
    const char *path = settings->output.path ?: USUAL_PATH;
    run->min_age = settings->profile.has_min_age ? settings->profile.min_age : USUAL_MIN_AGE;
    g_autoptr(PmTraceWriter) writer =
        pm_is_trace_file(path) || pm_output_check_no_store(path, error)
            ? pm_trace_writer_create(path, run, error)
            : NULL;
    g_autoptr(GString) summary = g_string_new(NULL);
    Saving saving = {writer, .summary = summary};
    if (!writer || !record(settings, stream, run, &saving, binaries, pool, error))
        return FALSE;
    if (saving.kept == 0)
        return stream
                   ? pm_fail(error, PM_ERROR_FAILED, "%s has no allocation", settings->profile.from)
                   : pm_heap_refuse_empty(*settings->arguments, saving.begun > 0, error);
    if (!pm_trace_writer_finish(writer, error))
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(g_strchomp(summary->str), "\n", -1);
    for (char **line = lines; *line; line++)
        pm_log("%s", *line);
    pm_log("wrote %s, with %u process%s; see 'pmprof-report %s'", path, saving.kept,
           saving.kept == 1 ? "" : "es", path);
    return TRUE;
}

static int stream_fd, ended_fd;

static void end_stream(int number G_GNUC_UNUSED)
{
    dup2(ended_fd, stream_fd);
}

static void end_stream_soon(int number G_GNUC_UNUSED)
{
    enum { SECONDS_FOR_THE_REST = 5 };
    alarm(alarm(0) ?: SECONDS_FOR_THE_REST);
}

/* Ctrl-C reaches the sender too, which then sends its last events. What has come is kept. */
static void read_on_after_signals(int fd)
{
    stream_fd = fd;
    ended_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_stream, .sa_flags = SA_RESTART}, NULL);
    for (const int *number = (const int[]){SIGHUP, SIGINT, SIGTERM, 0}; *number; number++)
        sigaction(*number,
                  &(struct sigaction){.sa_handler = end_stream_soon, .sa_flags = SA_RESTART}, NULL);
}

static gboolean save_stream(PmHeapSettings *settings, PmPool *pool, GError **error)
{
    const char *path = settings->profile.from;
    gboolean is_stdin = g_str_equal(path, "-");
    pm_autofd int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return pm_fail_errno(error, "cannot read %s", path);
    PmTraceRun run = {0};
    g_autoptr(PmStreamReader) stream =
        pm_stream_reader_open(fd, is_stdin ? "standard input" : path, pool, &run, error);
    if (stream)
        read_on_after_signals(fd);
    return stream && save(settings, stream, &run, NULL, pool, error);
}

/* With "-", the command's own output goes to standard error, or it would be among the events. */
static gboolean send_stream(PmHeapSettings *settings, const PmTraceRun *run, PmBinaries *binaries,
                            PmPool *pool, GError **error)
{
    const PmOutput output = {settings->profile.stream};
    PmProgramCheck check = check_command(*settings->arguments);
    if (check.obstacle)
        pm_log("%s %s", *settings->arguments, check.obstacle);
    pm_autofd int fd =
        pm_output_check_no_store(output.path, error) ? pm_output_open(&output, error) : -1;
    if (fd < 0)
        return FALSE;
    if (isatty(fd))
        return pm_fail(error, PM_ERROR_USAGE,
                       "the events are binary, so give --stream a file or a pipe");
    if (pm_output_is_stdout(&output))
        dup2(STDERR_FILENO, STDOUT_FILENO);
    g_autoptr(PmStreamWriter) writer = pm_stream_writer_create(fd, output.path, run);
    return pm_traced_command_run(&(PmTracedCommand){settings->arguments, 0,
                                                    pm_stream_writer_sink(writer), binaries, pool},
                                 &settings->exit_status, error) &&
           pm_stream_writer_finish(writer, error) && pm_output_close(&output, &fd, error);
}

static gboolean check_usage(const PmHeapSettings *settings, GError **error)
{
    const PmHeapProfileSettings *given = &settings->profile;
    const char *path = settings->output.path, *mistake = NULL;
    if (!pm_scope_is_everything(&settings->scope))
        mistake = "a trace begins with its process, so give -- COMMAND. For a running one, see "
                  "'leaks', 'types' and 'profile'";
    else if (!*settings->arguments == !given->from)
        mistake = "give either -- COMMAND, or --from FILE";
    else if (given->stream && (given->from || path || given->has_min_age))
        mistake = "--stream only passes the events on; -o and --min-age go with --from, where they "
                  "are read";
    else if (path && (g_str_equal(path, "-") || pm_format_of_name(path) > PM_FORMAT_TEXT ||
                      g_str_has_suffix(path, ".txt")))
        mistake = "a trace is a SQLite file, such as run.db; 'pmprof-report run.db' writes the "
                  "other formats";
    return !mistake || pm_fail(error, PM_ERROR_USAGE, "%s", mistake);
}

gboolean pm_heap_trace(PmHeapSettings *settings, GError **error)
{
    if (!check_usage(settings, error))
        return FALSE;
    g_autoptr(PmPool) pool = pm_pool_create();
    if (settings->profile.from)
        return save_stream(settings, pool, error);
    g_autofree char *command = g_strjoinv(" ", settings->arguments);
    PmTraceRun run = {pm_pool_text(pool, command), g_get_real_time()};
    PmBinaries *binaries = pm_binaries_create(settings->sampler.debug_dirs);
    gboolean done = settings->profile.stream ? send_stream(settings, &run, binaries, pool, error)
                                             : save(settings, NULL, &run, binaries, pool, error);
    pm_binaries_destroy(binaries);
    return done;
}
