/* pmprof-once with --duration, --rate or a command: where a recording's captures go. */
#include "base/clock.h"
#include "base/command.h"
#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "cli/once.h"
#include "cli/targets.h"
#include "protocol/capture_json.h"
#include "sampler/recording.h"
#include "store/sqlite/write.h"

#include <sys/prctl.h>

#define STORE_EVERY PM_SECOND

/* Nothing here grows with time: JSON is written as it comes, and the rest adds up by stack. */
typedef struct {
    const PmOnceSettings *settings;
    PmPool *pool;
    PmProfile *profile;
    PmStore *store;
    const char *program; /* of the first capture */
    GPtrArray *unstored;
    int json_fd;
    gint64 store_at;
} Sink;

static gboolean flush_store(Sink *sink, GError **error)
{
    gboolean stored = !sink->store || pm_store_add(sink->store, sink->unstored, NULL, error);
    g_ptr_array_set_size(sink->unstored, 0);
    sink->store_at = pm_now() + STORE_EVERY;
    return stored;
}

static gboolean stream_json(Sink *sink, const PmCapture *capture, GError **error)
{
    g_autoptr(json_t) encoded = pm_capture_to_json(capture, sink->settings->type);
    g_autoptr(GString) text = g_string_new(sink->profile->captures > 1 ? ",\n" : "\n");
    pm_json_append_line(text, encoded);
    return pm_output_append(&sink->settings->output, sink->json_fd, text, error);
}

static gboolean take(PmCapture *capture, const PmRecordingTotals *totals, void *data,
                     GError **error)
{
    Sink *sink = data;
    g_ptr_array_add(sink->unstored, capture);
    if (sink->profile->captures == 0)
        sink->program = pm_pool_text(sink->pool, capture->origin->program);
    pm_profile_add_capture(sink->profile, capture, sink->settings->grouping, sink->pool);
    if (!sink->settings->command)
        pm_progress_show("Recording: %.0f s, %lu capture%s. Ctrl-C ends it.",
                         (double)totals->elapsed / PM_SECOND, totals->captures,
                         pm_plural(totals->captures));
    return (sink->json_fd < 0 || stream_json(sink, capture, error)) &&
           ((sink->store && pm_now() < sink->store_at) || flush_store(sink, error));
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
    pm_once_write_profile(out, sink->settings, sink->profile, sink->program);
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

static gboolean start(PmOnceSettings *settings, PmRecordingPlan *plan, int *exit_status,
                      GError **error)
{
    sigset_t before;
    pm_command_block_signals(&plan->signals, &before);
    if (!settings->command) {
        g_autoptr(GArray) pids = pm_targets_find(&settings->scope, error);
        return pids && pm_sampler_check_any(pids, error);
    }
    g_autoptr(GError) problem = NULL;
    /* The command's orphans then stay pmprof's descendants, and so in the recording. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    plan->command = pm_command_start(settings->command, &before, &problem);
    if (plan->command > 0)
        return TRUE;
    *exit_status = pm_command_start_status(problem);
    return pm_fail(error, PM_ERROR_FAILED, "%s", problem->message);
}

gboolean pm_once_record(PmOnceSettings *settings, PmStore *store, int *exit_status, GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = pm_profile_create(settings->type);
    g_autoptr(GPtrArray) unstored = pm_capture_list_create();
    Sink sink = {settings, pool, profile, store, "no process", unstored, .json_fd = -1};
    PmRecordingPlan plan = {.settings = &settings->sampler,
                            .scope = &settings->scope,
                            .pool = pool,
                            .duration = settings->duration,
                            .period = settings->period,
                            .max_overhead = settings->max_overhead,
                            .take = take,
                            .data = &sink};
    if (!start(settings, &plan, exit_status, error))
        return FALSE;
    PmRecordingTotals totals = {0};
    g_autoptr(GError) problem = NULL;
    gboolean began = begin_output(&sink, &problem);
    if (began && pm_record(&plan, &totals, &problem))
        flush_store(&sink, &problem);
    pm_progress_clear();
    /* What was taken before a failure is still written. */
    if (began && end_output(&sink, &totals, problem ? NULL : &problem))
        log_summary(&sink, &totals);
    if (plan.command > 0)
        *exit_status = pm_command_wait(plan.command, &plan.signals);
    return !problem || pm_fail(error, PM_ERROR_FAILED, "%s", problem->message);
}
