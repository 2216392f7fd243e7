#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/heap.h"
#include "cli/output.h"
#include "cli/values.h"
#include "formats/heap_timeline_json.h"
#include "formats/heaptrack.h"
#include "formats/pprof.h"
#include "heap/profile/live_dumps.h"
#include "heap/profile/own_profiler.h"
#include "heap/trace/command.h"
#include "heap/trace/recorder.h"
#include "profile/trace_timeline.h"
#include "render/heap_timeline_report.h"

#define AT(field) offsetof(PmHeapSettings, field)
enum { USUAL_DUMPS = 64, GAP_PER_COST = 10, MOST_PROCESSES = 32 };

static gboolean parse_sample_bytes(const char *text, void *field, GError **error)
{
    const guint64 *bytes = field;
    return pm_parse_size(text, field, error) &&
           ((*bytes > 0 && *bytes <= 1 << 30 && (*bytes & (*bytes - 1)) == 0) ||
            pm_fail(error, PM_ERROR_USAGE, "it must be a power of two, from 1 to 1G"));
}

const PmOption pm_heap_profile_options[] = {
    {"sample-bytes", "SIZE", parse_sample_bytes, AT(profile.sample_bytes),
     "Sample a command once in this many bytes allocated (default 64K); 1 sees every allocation"},
    {"dumps", "PREFIX", pm_parse_text, AT(sampler.dump_prefix),
     "Read jemalloc's heap dumps under this prof_prefix; with no target, also one file"},
    {"duration", "DURATION", pm_parse_duration, AT(profile.duration),
     "Follow a running process for this long", 'd'},
    {"interval", "DURATION", pm_parse_duration, AT(profile.interval),
     "The gap between heap dumps or moments (default: by the length of the run)"},
    {"min-age", "DURATION", pm_parse_duration_or_zero, AT(profile.min_age),
     "Count only bytes that a stack has held for this long. For trace, keep only counts of blocks "
     "that are freed sooner (default 10s)"},
    {"peak", NULL, pm_parse_switch, AT(profile.at_peak),
     "Draw the peak or the largest dump, and not the end, in formats that show one moment"},
    {0},
};

static gboolean check_usage(const PmHeapSettings *settings, GError **error)
{
    const PmHeapProfileSettings *profile = &settings->profile;
    gboolean has_target = !pm_scope_is_everything(&settings->scope);
    gboolean has_command = *settings->arguments != NULL;
    const char *mistake = NULL;
    if (has_command && (has_target || settings->sampler.dump_prefix))
        mistake = "give a running target or its dumps, or a command, not both";
    else if (!has_command && !has_target && !settings->sampler.dump_prefix)
        mistake = "say what to profile: --pid PID, --name NAME, --container ID-OR-NAME, "
                  "--dumps PREFIX, or -- COMMAND";
    else if (!has_command && profile->sample_bytes != 0)
        mistake =
            "--sample-bytes is for a command; a process keeps the lg_prof_sample of its start";
    else if (!has_target && profile->duration != 0)
        mistake = "--duration is for a running process";
    else if (!has_command && profile->interval != 0 && profile->duration == 0)
        mistake = "--interval needs --duration or a command";
    else if (profile->duration != 0 && profile->min_age >= profile->duration &&
             settings->sampler.allow_calls && !settings->sampler.dump_prefix)
        mistake = "--min-age must be shorter than --duration";
    return !mistake || pm_fail(error, PM_ERROR_USAGE, "%s", mistake);
}

/* Ends early on a signal or when the process does. A turn with no safe thread is passed over. */
static void follow(PmHeapSource *source, const PmHeapProfileSettings *settings,
                   PmHeapTimeline *timeline, GError **last_problem)
{
    sigset_t blocked, before;
    pm_command_block_signals(&blocked, &before);
    sigdelset(&blocked, SIGCHLD);
    pm_heap_source_hold_binaries(source);
    gint64 end = pm_now() + settings->duration;
    gint64 gap = settings->interval != 0 ? settings->interval
                                         : MIN(settings->duration / USUAL_DUMPS, 10 * PM_SECOND);
    for (gboolean is_last = FALSE;;) {
        gint64 began = pm_now(), paused = pm_heap_source_pause(source);
        g_clear_error(last_problem);
        if ((!pm_heap_source_collect(source, PM_MAX_MOMENTS, timeline, last_problem) &&
             !pm_error_is(*last_problem, PM_ERROR_UNAVAILABLE)) ||
            is_last)
            break;
        pm_progress_show("Following: %u dump%s. Ctrl-C ends it.", timeline->dumps,
                         pm_plural(timeline->dumps));
        gint64 cost = pm_heap_source_pause(source) - paused;
        struct timespec wait = pm_time_left(MIN(began + MAX(gap, GAP_PER_COST * cost), end));
        is_last = sigtimedwait(&blocked, NULL, &wait) > 0 || pm_now() >= end;
    }
    pm_progress_clear();
}

static PmHeapTimeline *profile_process(const PmHeapSettings *settings, PmPool *pool, GError **error)
{
    g_autoptr(PmHeapTarget) target = pm_heap_open_target(settings, error);
    g_autoptr(PmHeapSource) source =
        target ? pm_heap_source_open(&settings->sampler, target->space, pool, error) : NULL;
    if (!source)
        return NULL;
    g_autoptr(PmHeapTimeline) timeline = pm_heap_timeline_create();
    g_autoptr(GError) problem = NULL;
    if (settings->profile.duration != 0)
        follow(source, &settings->profile, timeline, &problem);
    else if (pm_heap_source_collect(source, PM_MAX_MOMENTS, timeline, &problem) &&
             !pm_space_confirm(target->space, error))
        return NULL;
    if (timeline->dumps > 0 && problem)
        pm_log("%s", problem->message);
    if (timeline->dumps > 0)
        return g_steal_pointer(&timeline);
    if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    else
        pm_fail(error, PM_ERROR_FAILED,
                "process %d has not written a dump %s.*.heap yet.\nFix: wait for one with "
                "--duration, or give --allow-calls in place of --dumps.",
                target->process->pid, pm_heap_source_prefix(source));
    return NULL;
}

static double peak_of(const PmHeapTimeline *timeline)
{
    return g_array_index(timeline->moments, PmPoint, pm_heap_timeline_peak(timeline)).value;
}

static int compare_peaks(const void *a, const void *b)
{
    return PM_COMPARE(peak_of(*(PmHeapTimeline *const *)b), peak_of(*(PmHeapTimeline *const *)a));
}

typedef struct {
    GPtrArray *timelines;
    gint64 started_us;
    guint begun, dropped;
} Largest;

static void keep_if_large(void *data, PmTrace *ended)
{
    Largest *largest = data;
    g_autoptr(PmTrace) trace = ended;
    largest->begun++;
    if (trace->allocated.objects == 0)
        return;
    g_ptr_array_add(largest->timelines, pm_trace_to_timeline(trace, largest->started_us));
    g_ptr_array_sort(largest->timelines, compare_peaks);
    largest->dropped += largest->timelines->len > MOST_PROCESSES;
    g_ptr_array_set_size(largest->timelines, (int)MIN(largest->timelines->len, MOST_PROCESSES));
}

static GPtrArray *new_timelines(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)pm_heap_timeline_destroy);
}

static GPtrArray *profile_command(PmHeapSettings *settings, PmBinaries *binaries, PmPool *pool,
                                  GError **error)
{
    char **argv = settings->arguments;
    guint64 sample_bytes = settings->profile.sample_bytes ?: PM_USUAL_COMMAND_SAMPLE_BYTES;
    if (pm_heap_check_command(*argv))
        return pm_own_profiler_run(argv, sample_bytes, binaries, pool, &settings->exit_status,
                                   error);
    sample_bytes = sample_bytes > 1 ? sample_bytes : 0;
    g_autoptr(GPtrArray) timelines = new_timelines();
    Largest largest = {timelines, g_get_real_time()};
    PmRecorder recorder = {
        .settings = {PM_NEVER, (gint64)sample_bytes, settings->profile.interval, .data = &largest},
        keep_if_large,
        .pool = pool};
    pm_recorder_init(&recorder);
    gboolean done = pm_traced_command_run(
        &(PmTracedCommand){argv, sample_bytes, &recorder.sink, binaries, pool},
        &settings->exit_status, error);
    pm_recorder_finish(&recorder);
    if (largest.dropped > 0)
        pm_log("%u processes with lower peaks are left out; 'pmprof-heap trace' keeps all",
               largest.dropped);
    return done && (timelines->len > 0 || pm_heap_refuse_empty(*argv, largest.begun > 0, error))
               ? g_steal_pointer(&timelines)
               : NULL;
}

/* PmHeapTimeline, one for each process. */
static GPtrArray *collect(PmHeapSettings *settings, PmPool *pool, GError **error)
{
    PmBinaries *binaries = pm_binaries_create(settings->sampler.debug_dirs);
    GPtrArray *timelines = NULL;
    PmHeapTimeline *one = NULL;
    if (*settings->arguments)
        timelines = profile_command(settings, binaries, pool, error);
    else if (pm_scope_is_everything(&settings->scope))
        one = pm_saved_dumps_read(settings->sampler.dump_prefix, binaries, pool, error);
    else
        one = profile_process(settings, pool, error);
    if (one)
        g_ptr_array_add(timelines = new_timelines(), one);
    pm_binaries_destroy(binaries);
    return timelines;
}

static void add_moment(PmProfile *profile, const PmHeapTimeline *timeline, gboolean at_peak,
                       PmPool *pool)
{
    g_autoptr(json_t) labels = json_object();
    g_autoptr(PmOrigin) origin = pm_origin_create(0, timeline->pid, timeline->program, labels);
    guint moment = at_peak ? pm_heap_timeline_peak(timeline) : timeline->moments->len - 1;
    g_autoptr(PmCapture) capture =
        pm_heap_timeline_capture(timeline, moment, origin, pm_pool_text(pool, ""));
    pm_profile_add_dump(profile, capture, 0, 1, PM_GROUP_NONE, pool);
}

static void add_allocated(PmProfile *profile, const PmHeapTimeline *timeline)
{
    for (guint i = 0; i < timeline->sites->len; i++) {
        const PmAllocationSite *site = timeline->sites->pdata[i];
        if (site->allocated.objects > 0)
            pm_profile_add(profile, &(PmEntry){site->stack, NULL, 1, site->allocated.bytes,
                                               .objects = site->allocated.objects});
    }
}

static void write_one_moment(GString *out, const PmHeapSettings *settings,
                             const GPtrArray *timelines, PmPool *pool)
{
    g_autoptr(PmProfile) live = pm_profile_create(PM_TYPE_HEAP);
    g_autoptr(PmProfile) allocated = pm_profile_create(PM_TYPE_HEAP);
    allocated->is_allocated = TRUE;
    for (guint i = 0; i < timelines->len; i++) {
        add_moment(live, timelines->pdata[i], settings->profile.at_peak, pool);
        add_allocated(allocated, timelines->pdata[i]);
    }
    allocated->sample_bytes = live->sample_bytes;
    const PmHeapTimeline *first = timelines->pdata[0];
    if (settings->output.format == PM_FORMAT_PPROF && allocated->entries->len > 0)
        pm_pprof_write(out, live, allocated);
    else
        pm_format_write_profile(out, settings->output.format, &(PmPicture){first->program, live},
                                settings->top);
}

static gboolean write_result(const PmHeapSettings *settings, const GPtrArray *timelines,
                             PmPool *pool, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    PmFormat format = settings->output.format;
    const PmHeapTimeline *first = timelines->pdata[0];
    if (format == PM_FORMAT_HEAPTRACK && timelines->len > 1)
        pm_log("heaptrack's format holds one process: this is %s, whose peak was the highest",
               first->program);
    if (format == PM_FORMAT_TEXT)
        pm_heap_timelines_write_text(out, timelines, settings->top);
    else if (format == PM_FORMAT_JSON)
        pm_heap_timelines_write_json(out, timelines);
    else if (format == PM_FORMAT_HEAPTRACK)
        pm_heaptrack_write(out, first);
    else if (format == PM_FORMAT_HTML && first->dumps > 1 && !settings->profile.at_peak)
        pm_heap_timelines_write_html(out, timelines);
    else
        write_one_moment(out, settings, timelines, pool);
    return pm_output_write(&settings->output, out, error);
}

static void log_warnings(const PmHeapSettings *settings, const PmHeapTimeline *timeline)
{
    if (*settings->arguments && !timeline->has_exit && timeline->is_traced)
        pm_log("%s %s, so the profile ends with what it had live then", timeline->program,
               timeline->ending);
    else if (*settings->arguments && !timeline->has_exit)
        pm_log("the program did not end through exit(), so its last dump is from before its end");
    if (timeline->min_age > pm_heap_timeline_span(timeline))
        pm_log("the profile spans %s, so nothing is known to be as old as --min-age",
               pm_duration_text(pm_heap_timeline_span(timeline)).text);
    else if (timeline->sites->len == 0 && timeline->min_age == 0)
        pm_log("no allocation was sampled; %s sees more",
               *settings->arguments ? "a lower --sample-bytes" : "a lower lg_prof_sample");
}

gboolean pm_heap_profile(PmHeapSettings *settings, GError **error)
{
    PmOutput *output = &settings->output;
    /* Standard output belongs to the command. */
    gboolean has_own_name = *settings->arguments && !output->path;
    if (has_own_name)
        output->path =
            g_strconcat("heap-profile",
                        pm_format_ending(output->format ? output->format : PM_FORMAT_TEXT), NULL);
    if (!check_usage(settings, error) ||
        !pm_output_prepare(output, PM_PROFILE_FORMATS | PM_FORMAT_BIT(PM_FORMAT_HEAPTRACK), error))
        return FALSE;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GPtrArray) timelines = collect(settings, pool, error);
    if (!timelines)
        return FALSE;
    g_ptr_array_sort(timelines, compare_peaks);
    for (guint i = 0; i < timelines->len; i++)
        pm_heap_timeline_finish(timelines->pdata[i], settings->profile.min_age);
    log_warnings(settings, timelines->pdata[0]);
    if (!write_result(settings, timelines, pool, error))
        return FALSE;
    if (has_own_name)
        pm_log("wrote %s", output->path);
    return TRUE;
}
