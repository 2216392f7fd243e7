#include "cli/trace_options.h"

#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/values.h"
#include "store/trace/trace_file.h"

#define AT(field) offsetof(PmTraceOptions, field)

static gboolean parse_allocations(const char *text, void *field, GError **error)
{
    PmTraceOptions *options = field;
    options->is_chosen = TRUE;
    return pm_parse_choice(text, pm_allocations_names, PM_ALLOCATIONS_COUNT,
                           &options->selection.which, error);
}

const PmOption pm_trace_options[] = {
    {"allocations", "WHICH", parse_allocations, 0,
     "all, leaked, held-to-exit, temporary, growing, or those live at the peak"},
    {"mappings", NULL, pm_parse_switch, AT(selection.of_mappings),
     "Anonymous mappings, in place of malloc's blocks"},
    {"min-size", "SIZE", pm_parse_size, AT(filter.least[PM_AXIS_SIZE]),
     "Only blocks at least this large"},
    {"max-size", "SIZE", pm_parse_size, AT(filter.most[PM_AXIS_SIZE]),
     "Only blocks at most this large"},
    {"min-lifetime", "DURATION", pm_parse_duration, AT(filter.least[PM_AXIS_LIFETIME]),
     "Only blocks that lived at least this long"},
    {"max-lifetime", "DURATION", pm_parse_duration, AT(filter.most[PM_AXIS_LIFETIME]),
     "Only blocks that lived at most this long"},
    {"born-after", "DURATION", pm_parse_duration, AT(filter.least[PM_AXIS_BIRTH]),
     "Only blocks from after this time in the run"},
    {"born-before", "DURATION", pm_parse_duration, AT(filter.most[PM_AXIS_BIRTH]),
     "Only blocks from before this time in the run"},
    {"thread", "NAME", pm_parse_text, AT(filter.thread), "Only the threads with this name or TID"},
    {"function", "FUNCTION", pm_parse_text, AT(filter.function),
     "Only stacks with a function that has this in its name"},
    {"process", "PID", pm_parse_count, AT(filter.pid), "Only this process"},
    {0},
};

void pm_trace_options_deinit(PmTraceOptions *options)
{
    g_free(options->filter.thread);
    g_free(options->filter.function);
}

gboolean pm_trace_options_check(const PmCommandLine *line, GError **error)
{
    gboolean has_trace = FALSE;
    for (int i = 0; i < line->argument_count; i++)
        has_trace |= pm_is_trace_file(line->arguments[i]);
    const char *time = pm_command_line_any(line, (const char *[]){"since", "until", NULL});
    if (has_trace && time)
        return pm_fail(error, PM_ERROR_USAGE,
                       "--%s does not apply to a heap trace; give --born-after or --born-before",
                       time);
    const char *given = pm_command_line_has(line, "by") ? "by" : NULL;
    for (const PmOption *option = pm_trace_options; option->name; option++)
        given = pm_command_line_has(line, option->name) ? option->name : given;
    if (given && !has_trace)
        return pm_fail(error, PM_ERROR_USAGE,
                       "--%s is for a file that 'pmprof-heap trace' wrote, and %s is none", given,
                       line->argument_count > 0 ? line->arguments[0] : "the store");
    return TRUE;
}

static gboolean has_thread(const PmTraceRun *run, const PmTraceFilter *filter)
{
    for (guint i = 0; i < run->traces->len; i++) {
        const PmTrace *trace = run->traces->pdata[i];
        for (guint thread = 0; thread < trace->threads->len; thread++)
            if (pm_trace_filter_judge(&(PmTraceFilter){.thread = filter->thread}, trace,
                                      &(PmCohort){.thread = thread}) == PM_FILTER_IN)
                return TRUE;
    }
    return FALSE;
}

static gboolean check_run(const PmTraceOptions *options, const PmTraceRun *run, const char *path,
                          GError **error)
{
    const PmTrace *first = run->traces->pdata[0];
    if (first->peak_bytes < 0 && (options->selection.which == PM_ALLOCATIONS_PEAK ||
                                  pm_trace_filter_has_bounds(&options->filter)))
        return pm_fail(error, PM_ERROR_INVALID,
                       "%s is from jemalloc's heap dumps, which have no peak, sizes or times",
                       path);
    if (options->filter.thread && !has_thread(run, &options->filter))
        return pm_fail(error, PM_ERROR_NOT_FOUND, "no thread '%s' allocated in %s",
                       options->filter.thread, path);
    if (run->undecided.objects > 0)
        pm_log("warning: up to %.0f more allocations (%s) may match, but were culled to counts "
               "that lie on "
               "both sides of a bound.\nFix: trace with a lower --min-age; 0 keeps each one.",
               run->undecided.objects, pm_bytes_text(run->undecided.bytes).text);
    return TRUE;
}

PmTraceRun *pm_trace_options_read(const PmTraceOptions *options, const char *path, PmPool *pool,
                                  GError **error)
{
    const PmTraceFilter *filter = &options->filter;
    for (PmAxis axis = 0; axis < PM_AXES; axis++) {
        if (filter->most[axis] != 0 && filter->most[axis] < filter->least[axis]) {
            pm_fail(error, PM_ERROR_USAGE, "a filter's lower bound is above its upper one");
            return NULL;
        }
    }
    g_autoptr(PmTraceRun) run = pm_trace_file_read(path, filter, pool, error);
    return run && check_run(options, run, path, error) ? g_steal_pointer(&run) : NULL;
}
