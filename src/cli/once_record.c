/* pmprof-once with --duration, --rate or a command: where a recording's captures go. */
#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "cli/live_view.h"
#include "cli/once.h"
#include "cli/targets.h"
#include "protocol/capture_json.h"
#include "render/text/waits.h"
#include "sampler/recording.h"
#include "store/sqlite/write.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

/* JSON is written as it comes, and the rest adds up by stack. Only `traces` grows with time. */
typedef struct {
    const PmOnceSettings *settings;
    PmPool *pool;
    PmProfile *profile;
    PmStore *store;
    const char *program; /* of the first capture */
    int json_fd;
    PmThreadTraces *traces; /* for speedscope */
    PmLiveView *live;
} Sink;

static gboolean stream_json(Sink *sink, const PmCapture *capture, GError **error)
{
    g_autoptr(json_t) encoded = pm_capture_to_json(capture, sink->settings->type);
    g_autoptr(GString) text = g_string_new(sink->profile->captures > 1 ? ",\n" : "\n");
    pm_json_append_line(text, encoded);
    return pm_output_append(&sink->settings->output, sink->json_fd, text, error);
}

static void log_deadlocks(const PmCapture *capture)
{
    g_autoptr(GPtrArray) deadlocks = pm_waits_deadlocks(capture->waits);
    for (guint i = 0; i < deadlocks->len; i++) {
        g_autofree char *message = pm_deadlock_message(capture, deadlocks->pdata[i]);
        pm_log_once("%s", message);
    }
}

static gboolean take(const GPtrArray *captures, void *data, GError **error)
{
    Sink *sink = data;
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        if (sink->profile->captures == 0)
            sink->program = pm_pool_text(sink->pool, capture->origin->program);
        pm_profile_add_capture(sink->profile, capture, sink->settings->grouping, sink->pool);
        if (sink->traces)
            pm_thread_traces_add(sink->traces, capture, sink->settings->type);
        if (sink->live)
            pm_live_view_add(sink->live, capture);
        log_deadlocks(capture);
        if (sink->json_fd >= 0 && !stream_json(sink, capture, error))
            return FALSE;
    }
    return !sink->store || pm_store_add(sink->store, captures, NULL, error);
}

static gboolean update_view(void *sink)
{
    return pm_live_view_update(((Sink *)sink)->live);
}

static gboolean open_view(Sink *sink, PmRecordingPlan *plan, GError **error)
{
    if (!sink->settings->is_live)
        return TRUE;
    if (sink->settings->output.format == PM_FORMAT_JSON &&
        pm_output_is_stdout(&sink->settings->output))
        return pm_fail(error, PM_ERROR_USAGE,
                       "--live needs the terminal for itself; give -o FILE for the JSON");
    plan->watch = update_view;
    return (sink->live = pm_live_view_open(sink->settings->type, sink->pool, error)) != NULL;
}

static gboolean begin_output(Sink *sink, GError **error)
{
    const PmOutput *output = &sink->settings->output;
    g_autoptr(GString) opening = g_string_new("{\"version\": 1, \"captures\": [");
    return output->format != PM_FORMAT_JSON ||
           ((sink->json_fd = pm_output_open(output, error)) >= 0 &&
            pm_output_append(output, sink->json_fd, opening, error));
}

static gboolean end_output(Sink *sink, const PmRecordingTotals *totals, GError **error)
{
    const PmOutput *output = &sink->settings->output;
    g_autoptr(GString) out = g_string_new(NULL);
    if (sink->json_fd >= 0) {
        g_autoptr(json_t) summary = pm_recording_totals_to_json(totals);
        pm_json_append_line(g_string_append(out, "\n], \"summary\": "), summary);
        return pm_output_append(output, sink->json_fd, g_string_append(out, "}\n"), error) &&
               pm_output_close(output, &sink->json_fd, error);
    }
    pm_profile_settle(sink->profile);
    pm_once_write_profile(out, sink->settings, sink->profile, sink->traces, sink->program,
                          sink->pool);
    return pm_output_write(output, out, error);
}

static void log_summary(const Sink *sink, const PmRecordingTotals *totals)
{
    g_autofree char *summary = pm_recording_totals_text(totals);
    pm_log("%s", summary);
    const PmProfile *profile = sink->profile;
    if (profile->left_out > 0)
        pm_log(
            "left out %ld of %ld samples, whose threads were not on a CPU; --type wall keeps them",
            profile->left_out, profile->left_out + profile->samples);
    if (!pm_output_is_stdout(&sink->settings->output))
        pm_log("wrote %s", sink->settings->output.path);
}

static gboolean start(PmOnceSettings *settings, PmRecordingPlan *plan, const sigset_t *mask,
                      int *exit_status, GError **error)
{
    if (!settings->command) {
        g_autoptr(GArray) pids = pm_targets_find(&settings->scope, error);
        return pids && pm_sampler_check_any(pids, error);
    }
    g_autoptr(GError) problem = NULL;
    /* The command's orphans then stay pmprof's descendants, and so in the recording. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    plan->command = pm_command_start(settings->command, mask, &problem);
    if (plan->command > 0)
        return TRUE;
    *exit_status = pm_command_start_status(problem);
    return pm_fail(error, PM_ERROR_FAILED, "%s", problem->message);
}

/* Each run must get the same input. Sets `*offset` to where it begins in a file, or to -1. */
static gboolean prepare_input(const PmOnceSettings *settings, off_t *offset, GError **error)
{
    enum { PATIENCE_MS = 100 };
    struct pollfd input = {STDIN_FILENO, POLLIN};
    *offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (settings->runs <= 1 || *offset >= 0 || errno != ESPIPE || isatty(STDIN_FILENO))
        return TRUE;
    if (poll(&input, 1, PATIENCE_MS) > 0 && input.revents & POLLIN)
        return pm_fail(error, PM_ERROR_USAGE,
                       "with --runs, only the first run could read a pipe.\nFix: give the input as "
                       "a file, with <.");
    if (input.revents == 0)
        pm_log("standard input is a pipe, which --runs cannot repeat, so each run gets none");
    pm_autofd int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return dup2(nothing, STDIN_FILENO) == 0 || pm_fail_errno(error, "cannot open /dev/null");
}

/* The first run has been started. The last is left for the caller to reap, unless it failed. */
static void record_runs(PmOnceSettings *settings, PmRecordingPlan *plan, const sigset_t *mask,
                        off_t input, PmRecordingTotals *totals, int *exit_status, GError **error)
{
    for (guint run = 1;
         pm_record(plan, totals, error) && run < settings->runs && totals->is_whole_run; run++) {
        *exit_status = pm_command_wait(plan->command, &plan->signals);
        plan->command = 0;
        if (*exit_status != 0) {
            pm_log("run %u of %u failed, so no more were made", run, settings->runs);
            return;
        }
        if (input >= 0)
            lseek(STDIN_FILENO, input, SEEK_SET);
        if (!start(settings, plan, mask, exit_status, error))
            return;
    }
}

gboolean pm_once_record(PmOnceSettings *settings, PmStore *store, int *exit_status, GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = pm_profile_create(settings->type);
    gboolean is_in_order = settings->output.format == PM_FORMAT_SPEEDSCOPE && !settings->grouping &&
                           !pm_type_is_of_locks(settings->type);
    g_autoptr(PmThreadTraces) traces = is_in_order ? pm_thread_traces_create() : NULL;

    Sink sink = {settings, pool, profile, store, "no process", .json_fd = -1, traces};
    PmRecordingPlan plan = {.settings = &settings->sampler,
                            .scope = &settings->scope,
                            .pool = pool,
                            .duration = settings->duration,
                            .period = settings->period,
                            .least_period = settings->least_period,
                            .max_overhead = settings->max_overhead,
                            .take = take,
                            .data = &sink};
    sigset_t mask;
    off_t input;
    pm_command_block_signals(&plan.signals, &mask);
    if (!prepare_input(settings, &input, error) ||
        !start(settings, &plan, &mask, exit_status, error) || !open_view(&sink, &plan, error))
        return FALSE;
    PmRecordingTotals totals = {0};
    g_autoptr(GError) problem = NULL;
    gboolean began = begin_output(&sink, &problem);
    if (began)
        record_runs(settings, &plan, &mask, input, &totals, exit_status, &problem);
    pm_progress_clear();
    g_clear_pointer(&sink.live, pm_live_view_close);
    /* What was taken before a failure is still written. */
    if (began && end_output(&sink, &totals, problem ? NULL : &problem))
        log_summary(&sink, &totals);
    if (plan.command > 0)
        *exit_status = pm_command_wait(plan.command, &plan.signals);
    return !problem || pm_fail(error, PM_ERROR_FAILED, "%s", problem->message);
}
