#include "sampler/spans.h"

#include "accounting/cpu_scaling.h"
#include "accounting/meter.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/profile.h"

#include <math.h>

#define SPAN PM_SECOND

typedef struct {
    int pid;
    guint64 start_time;
    PmMeter *meter;
    GPtrArray *captures; /* of the open span */
    PmCounters *latest;
    gint64 due;           /* the end of that span, by pm_counters_now */
    double cores;         /* in its last span */
    gboolean is_captured; /* in this wake */
} Process;

struct PmSpans {
    PmTargetSet *target_set;
    int command;
    PmPool *pool;
    gint64 started_at;     /* by pm_counters_now */
    GHashTable *processes; /* by PID */
    GPtrArray *complete;
    PmUsage all;
    double unmetered; /* the seconds of running samples that no span has */
    double cores;
    gboolean has_tagged_requests;
};

static void process_destroy(void *data)
{
    g_autofree Process *process = data;
    pm_meter_destroy(process->meter);
    g_ptr_array_unref(process->captures);
    g_clear_pointer(&process->latest, pm_counters_destroy);
}

PmSpans *pm_spans_create(PmTargetSet *target_set, int command, PmPool *pool)
{
    PmSpans *spans = g_new(PmSpans, 1);
    *spans = (PmSpans){target_set,
                       command,
                       pool,
                       pm_counters_now(),
                       g_hash_table_new_full(NULL, NULL, NULL, process_destroy),
                       pm_capture_list_create()};
    return spans;
}

void pm_spans_destroy(PmSpans *spans)
{
    g_hash_table_unref(spans->processes);
    g_ptr_array_unref(spans->complete);
    g_free(spans);
}

static void end_span(PmSpans *spans, Process *process, PmCounters *counters, gboolean is_last)
{
    GPtrArray *captures = process->captures;
    pm_meter_end_span(process->meter, captures, counters, is_last, spans->pool);
    GArray *rows = ((PmCapture *)captures->pdata[captures->len - 1])->usage;
    PmUsage own = pm_usage_of_rows(rows);
    process->cores = pm_usage_rate(&own, PM_USAGE_CPU);
    for (guint i = 0; spans->command != 0 && process->pid != spans->command && i < rows->len; i++) {
        double *figure = g_array_index(rows, PmUsageRow, i).usage.figure;
        figure[PM_USAGE_SPAN] = figure[PM_USAGE_THROTTLED] = 0;
    }
    PmUsage usage = pm_usage_of_rows(rows);
    pm_usage_add(&spans->all, &usage);
    g_ptr_array_extend_and_steal(spans->complete, captures);
    process->captures = pm_capture_list_create();
}

/* NULL if the process has gone. */
static PmCounters *read_now(const PmSpans *spans, const Process *process)
{
    PmTarget *target = pm_target_set_find(spans->target_set, process->pid);
    return target && pm_target_process(target)->stat.start_time == process->start_time
               ? pm_target_counters(target, TRUE)
               : NULL;
}

static void end_process(PmSpans *spans, Process *process)
{
    /* One that has just exited still has its CPU time, and no longer its memory. */
    g_autoptr(PmCounters) counters = read_now(spans, process);
    if (!counters || (process->latest->requests.counts && !counters->requests.counts))
        end_span(spans, process, g_steal_pointer(&process->latest), TRUE);
    else
        end_span(spans, process, g_steal_pointer(&counters), TRUE);
    g_hash_table_remove(spans->processes, GINT_TO_POINTER(process->pid));
}

static Process *begin_process(PmSpans *spans, PmTarget *target)
{
    const PmProcess *live = pm_target_process(target);
    PmCounters *first = pm_target_counters(target, TRUE);
    if (!first)
        return NULL;
    gint64 birth = pm_counters_birth(&live->stat);
    Process *process = g_new(Process, 1);
    *process = (Process){
        live->pid, live->stat.start_time,
        pm_meter_create(first, spans->command != 0 || birth > spans->started_at ? birth : 0),
        pm_capture_list_create(), .cores = NAN};
    g_hash_table_insert(spans->processes, GINT_TO_POINTER(live->pid), process);
    return process;
}

void pm_spans_add(PmSpans *spans, PmCapture *capture)
{
    PmTarget *target = pm_target_set_find(spans->target_set, capture->origin->pid);
    Process *process = g_hash_table_lookup(spans->processes, GINT_TO_POINTER(capture->origin->pid));
    if (process && process->start_time != pm_target_process(target)->stat.start_time) {
        end_process(spans, process);
        process = NULL;
    }
    process = process ?: begin_process(spans, target);
    gboolean is_due = process && process->captures->len > 0 && pm_counters_now() >= process->due;
    /* This capture opens the next span, so that one always has a capture to take its usage. */
    PmCounters *counters = is_due ? pm_target_counters(target, TRUE) : NULL;
    if (counters)
        end_span(spans, process, counters, FALSE);
    counters = process ? pm_target_counters(target, FALSE) : NULL;
    if (counters) {
        g_clear_pointer(&process->latest, pm_counters_destroy);
        pm_meter_note(process->meter, process->latest = counters);
        spans->has_tagged_requests |= json_object_size(counters->requests.counts) > 1;
    }
    if (process && process->latest) {
        process->is_captured = TRUE;
        if (process->captures->len == 0)
            process->due = process->latest->time + SPAN;
        g_ptr_array_add(process->captures, capture);
        return;
    }
    /* It has gone before its counters could be read, so the capture is worth its period. */
    g_hash_table_remove(spans->processes, GINT_TO_POINTER(capture->origin->pid));
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        if (pm_type_includes(PM_TYPE_CPU, sample->state))
            spans->unmetered += pm_sample_value(capture, sample, PM_TYPE_CPU);
    }
    g_ptr_array_add(spans->complete, capture);
}

static int compare_times(const void *a, const void *b)
{
    return PM_COMPARE((*(PmCapture *const *)a)->time_us, (*(PmCapture *const *)b)->time_us);
}

static GPtrArray *take_complete(PmSpans *spans)
{
    GPtrArray *complete = spans->complete;
    spans->complete = pm_capture_list_create();
    g_ptr_array_sort(complete, compare_times);
    return complete;
}

GPtrArray *pm_spans_collect(PmSpans *spans)
{
    spans->cores = 0;

    g_autoptr(GList) all = g_hash_table_get_values(spans->processes);
    for (const GList *at = all; at; at = at->next) {
        Process *process = at->data;
        PmStat stat;
        spans->cores += process->cores;
        if (!process->is_captured && process->pid != spans->command &&
            (!pm_stat_of_live(process->pid, &stat) || stat.start_time != process->start_time))
            end_process(spans, process);
        else
            process->is_captured = FALSE;
    }
    return take_complete(spans);
}

double pm_spans_cores(const PmSpans *spans)
{
    return spans->cores;
}

gboolean pm_spans_have_tagged_requests(const PmSpans *spans)
{
    return spans->has_tagged_requests;
}

/* What no meter saw is of processes too brief to be captured, and of the others' last moments. */
static void add_run(PmSpans *spans, PmCapture *last, const PmCommandRun *run)
{
    const double *seen = spans->all.figure;
    double cpu = fmax((double)run->cpu_time / PM_SECOND, seen[PM_USAGE_CPU]);
    double rest = fmax(cpu - seen[PM_USAGE_SAMPLED] - spans->unmetered, 0);
    PmUsageRow *row = &g_array_index(last->usage, PmUsageRow, 0);
    double *figure = row->usage.figure;
    figure[PM_USAGE_SPAN] += fmax((double)run->elapsed / PM_SECOND - seen[PM_USAGE_SPAN], 0);
    figure[PM_USAGE_CPU] += cpu - seen[PM_USAGE_CPU];
    figure[PM_USAGE_RUN_CPU] = cpu;
    figure[PM_USAGE_RUNS] = 1;
    figure[PM_USAGE_SAMPLED] += spans->unmetered;
    if (!pm_unsampled_is_notable(rest, cpu, pm_sample_seconds(last->period, last->weight)))
        return;
    PmSample sample = pm_sample_unsampled(spans->pool, pm_pool_text(spans->pool, PM_UNSAMPLED),
                                          row->experiments, rest);
    g_array_append_val(last->samples, sample);
    figure[PM_USAGE_SAMPLED] += rest;
}

GPtrArray *pm_spans_finish(PmSpans *spans, const PmCommandRun *run)
{
    const Process *command = g_hash_table_lookup(spans->processes, GINT_TO_POINTER(spans->command));
    PmCapture *last = command ? command->captures->pdata[command->captures->len - 1] : NULL;
    g_autoptr(GList) all = g_hash_table_get_values(spans->processes);
    for (const GList *at = all; at; at = at->next)
        end_process(spans, at->data);
    if (run && last)
        add_run(spans, last, run);
    return take_complete(spans);
}
