#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "cli/heap.h"
#include "cli/output.h"
#include "cli/values.h"
#include "formats/heap_timeline_json.h"
#include "formats/heaptrack.h"
#include "heap/profile/command.h"
#include "heap/profile/live_dumps.h"
#include "render/heap_timeline_report.h"

#define AT(field) offsetof(PmHeapSettings, field)
enum { USUAL_SAMPLE_BYTES = 64 << 10, USUAL_DUMPS = 64, GAP_PER_COST = 10 };

static gboolean parse_sample_bytes(const char *text, void *field, GError **error)
{
    const guint64 *bytes = field;
    return pm_parse_size(text, field, error) &&
           ((*bytes > 0 && *bytes <= 1 << 30 && (*bytes & (*bytes - 1)) == 0) ||
            pm_fail(error, PM_ERROR_USAGE, "jemalloc needs a power of two, from 1 to 1G"));
}

const PmOption pm_heap_profile_options[] = {
    {"sample-bytes", "SIZE", parse_sample_bytes, AT(profile.sample_bytes),
     "Sample a command once in this many bytes allocated (default 64K); 1 sees every allocation"},
    {"dumps", "PREFIX", pm_parse_text, AT(sampler.dump_prefix),
     "Read jemalloc's heap dumps under this prof_prefix; with no target, also one file"},
    {"duration", "DURATION", pm_parse_duration, AT(profile.duration),
     "Follow a running process for this long", 'd'},
    {"interval", "DURATION", pm_parse_duration, AT(profile.interval),
     "The gap between heap dumps (default: by the length of the run)"},
    {"min-age", "DURATION", pm_parse_duration, AT(profile.min_age),
     "Count only bytes that a stack has held for this long"},
    {"peak", NULL, pm_parse_switch, AT(profile.at_peak),
     "Draw the largest dump, and not the last, in formats that show one"},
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

static PmHeapTimeline *collect_dumps(PmHeapSettings *settings, PmPool *pool, GError **error)
{
    if (!pm_scope_is_everything(&settings->scope))
        return profile_process(settings, pool, error);
    const PmHeapProfileSettings *profile = &settings->profile;
    PmHeapCommand command = {settings->arguments,
                             profile->sample_bytes ? profile->sample_bytes : USUAL_SAMPLE_BYTES,
                             profile->interval};
    PmBinaries *binaries = pm_binaries_create(settings->sampler.debug_dirs);
    PmHeapTimeline *timeline =
        *command.argv ? pm_heap_command_run(&command, binaries, pool, &settings->exit_status, error)
                      : pm_saved_dumps_read(settings->sampler.dump_prefix, binaries, pool, error);
    pm_binaries_destroy(binaries);
    return timeline;
}

static void write_one_dump(GString *out, const PmHeapSettings *settings,
                           const PmHeapTimeline *timeline, PmPool *pool)
{
    g_autoptr(json_t) labels = json_object();
    g_autoptr(PmOrigin) origin = pm_origin_create(0, timeline->pid, timeline->program, labels);
    guint moment =
        settings->profile.at_peak ? pm_heap_timeline_peak(timeline) : timeline->moments->len - 1;
    g_autoptr(PmCapture) capture =
        pm_heap_timeline_capture(timeline, moment, origin, pm_pool_text(pool, ""));
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_HEAP);
    pm_profile_add_dump(profile, capture, 0, 1, PM_GROUP_NONE, pool);
    pm_format_write_profile(out, settings->output.format, &(PmPicture){timeline->program, profile},
                            settings->top);
}

static gboolean write_result(const PmHeapSettings *settings, const PmHeapTimeline *timeline,
                             PmPool *pool, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    PmFormat format = settings->output.format;
    if (format == PM_FORMAT_TEXT)
        pm_heap_timeline_write_text(out, timeline, settings->top);
    else if (format == PM_FORMAT_JSON)
        pm_heap_timeline_write_json(out, timeline);
    else if (format == PM_FORMAT_HEAPTRACK)
        pm_heaptrack_write(out, timeline);
    else if (format == PM_FORMAT_HTML && timeline->dumps > 1 && !settings->profile.at_peak)
        pm_heap_timeline_write_html(out, timeline);
    else
        write_one_dump(out, settings, timeline, pool);
    return pm_output_write(&settings->output, out, error);
}

static void log_warnings(const PmHeapSettings *settings, const PmHeapTimeline *timeline)
{
    if (*settings->arguments && !timeline->has_exit)
        pm_log("the program did not end through exit(), so its last dump is from before its end");
    if (timeline->min_age > pm_heap_timeline_span(timeline))
        pm_log("the dumps span %s, so nothing is known to be as old as --min-age",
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
    g_autoptr(PmHeapTimeline) timeline = collect_dumps(settings, pool, error);
    if (!timeline)
        return FALSE;
    pm_heap_timeline_finish(timeline, settings->profile.min_age);
    log_warnings(settings, timeline);
    if (!write_result(settings, timeline, pool, error))
        return FALSE;
    if (has_own_name)
        pm_log("wrote %s", output->path);
    return TRUE;
}
