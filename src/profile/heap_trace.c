#include "profile/heap_trace.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

const char *const pm_allocations_names[] = {"all",       "leaked", "held-to-exit",
                                            "temporary", "peak",   "growing"};
const char *const pm_site_class_names[] = {"leaked", "held-to-exit", "bounded", "temporary"};
const char *const pm_ending_names[] = {"exit", "exec", "signal", "abrupt", "running"};

static void site_destroy(void *data)
{
    PmTraceSite *site = data;
    g_array_unref(site->cohorts);
    g_array_unref(site->changes);
    g_free(site);
}

PmTrace *pm_trace_create(void)
{
    PmTrace *trace = g_new0(PmTrace, 1);
    trace->status = -1;
    trace->teardown = PM_NEVER;
    trace->moments = g_array_new(FALSE, FALSE, sizeof(PmPoint));
    trace->sites = g_ptr_array_new_with_free_func(site_destroy);
    trace->threads = g_array_new(FALSE, FALSE, sizeof(PmTraceThread));
    return trace;
}

void pm_trace_destroy(PmTrace *trace)
{
    g_array_unref(trace->moments);
    g_ptr_array_unref(trace->sites);
    g_array_unref(trace->threads);
    g_free(trace);
}

PmTraceSite *pm_trace_add_site(PmTrace *trace, const PmStack *stack, gboolean is_mapping)
{
    PmTraceSite *site = g_new(PmTraceSite, 1);
    *site = (PmTraceSite){stack, is_mapping, .per_hour = NAN,
                          .cohorts = g_array_new(FALSE, FALSE, sizeof(PmCohort)),
                          .changes = g_array_new(FALSE, FALSE, sizeof(PmLevelChange))};
    g_ptr_array_add(trace->sites, site);
    return site;
}

PmTraceRun *pm_trace_run_create(void)
{
    PmTraceRun *run = g_new0(PmTraceRun, 1);
    run->traces = g_ptr_array_new_with_free_func((GDestroyNotify)pm_trace_destroy);
    return run;
}

void pm_trace_run_destroy(PmTraceRun *run)
{
    g_ptr_array_unref(run->traces);
    g_free(run);
}

PmLiveSize pm_cohort_amount(const PmCohort *cohort, const PmTraceSite *site, PmAllocations which)
{
    const PmLiveSize none = {0};
    gboolean is_unfreed = cohort->kind == PM_COHORT_UNFREED;
    PmLiveSize rest = cohort->all;
    pm_live_size_add(&rest, cohort->held, -1);
    switch (which) {
    case PM_ALLOCATIONS_LEAKED:
        return is_unfreed ? rest : none;
    case PM_ALLOCATIONS_HELD:
        return cohort->held;
    case PM_ALLOCATIONS_TEMPORARY:
        return is_unfreed ? none : rest;
    case PM_ALLOCATIONS_PEAK:
        return cohort->at_peak;
    case PM_ALLOCATIONS_GROWING:
        return isnan(site->per_hour) ? none : is_unfreed ? cohort->all : cohort->held;
    default:
        return cohort->all;
    }
}

PmLiveSize pm_site_amount(const PmTraceSite *site, PmAllocations which)
{
    PmLiveSize sum = {0};
    for (guint i = 0; i < site->cohorts->len; i++)
        pm_live_size_add(
            &sum, pm_cohort_amount(&g_array_index(site->cohorts, PmCohort, i), site, which), 1);
    return sum;
}

PmLiveSize pm_trace_amount(const PmTrace *trace, PmAllocations which, gboolean of_mappings)
{
    PmLiveSize sum = {0};
    for (guint i = 0; i < trace->sites->len; i++) {
        const PmTraceSite *site = trace->sites->pdata[i];
        if (site->is_mapping == of_mappings)
            pm_live_size_add(&sum, pm_site_amount(site, which), 1);
    }
    return sum;
}

PmCohort pm_lifetime_cohort(const PmLifetime *lifetime, const PmTrace *trace)
{
    const PmTraceSite *site = trace->sites->pdata[lifetime->site];
    gboolean is_freed = lifetime->freed >= 0;
    gint64 born = lifetime->born, end = is_freed ? lifetime->freed : trace->ended;
    gint64 size = (gint64)lifetime->size, peak = trace->peak_time[site->is_mapping];
    PmCohort cohort = {is_freed ? PM_COHORT_LISTED : PM_COHORT_UNFREED,
                       lifetime->thread,
                       {!lifetime->is_part, (double)size},
                       .least = {size, end - born, born},
                       .most = {size, end - born, born}};
    if (is_freed ? site->holds_freed && born < trace->teardown && end >= trace->teardown
                 : site->holds_unfreed)
        cohort.held = cohort.all;
    if (born < peak && end >= peak)
        cohort.at_peak = cohort.all;
    return cohort;
}

/* Sizes go by powers of two, lifetimes of ten, and births after a second by steps of a fifth. */
guint64 pm_cohort_key(const PmCohort *cohort)
{
    guint lifetime = 0, birth = 0;
    for (gint64 bound = PM_MICROSECOND; cohort->least[PM_AXIS_LIFETIME] >= bound && lifetime < 15;
         bound *= 10)
        lifetime++;
    guint64 quarters = (guint64)cohort->least[PM_AXIS_BIRTH] / (PM_SECOND / 4);
    if (quarters >= 4) {
        guint shift = g_bit_storage(quarters) - 3;
        birth = 4 * shift + (guint)(quarters >> shift);
    }
    gint64 size = cohort->least[PM_AXIS_SIZE];
    guint64 size_class = size > 0 ? g_bit_storage((gulong)size) : 0;
    return (guint64)cohort->thread << 20 | birth << 12 | lifetime << 8 | size_class << 2 |
           cohort->kind;
}

void pm_cohort_merge(PmCohort *cohort, const PmCohort *other)
{
    pm_live_size_add(&cohort->all, other->all, 1);
    pm_live_size_add(&cohort->held, other->held, 1);
    pm_live_size_add(&cohort->at_peak, other->at_peak, 1);
    for (PmAxis axis = 0; axis < PM_AXES; axis++) {
        cohort->least[axis] = MIN(cohort->least[axis], other->least[axis]);
        cohort->most[axis] = MAX(cohort->most[axis], other->most[axis]);
    }
}

void pm_trace_site_levels(const PmTrace *trace, const PmTraceSite *site,
                          PmLiveSize levels[PM_MAX_MOMENTS])
{
    const PmLevelChange *changes = (const PmLevelChange *)site->changes->data;
    PmLiveSize level = {0};
    for (guint moment = 0, next = 0; moment < trace->moments->len; moment++) {
        while (next < site->changes->len && changes[next].moment <= moment)
            level = changes[next++].level;
        levels[moment] = level;
    }
}

char *pm_trace_describe_ending(const PmTrace *trace)
{
    const char *signal = trace->ending == PM_ENDING_SIGNAL ? sigabbrev_np(trace->status) : NULL;
    switch (trace->ending) {
    case PM_ENDING_EXEC:
        return g_strdup("ran another program");
    case PM_ENDING_SIGNAL:
        return signal ? g_strdup_printf("was killed by SIG%s", signal)
                      : g_strdup_printf("was killed by signal %d", trace->status);
    case PM_ENDING_RUNNING:
        return g_strdup("was still running");
    default:
        if (trace->status >= 0)
            return g_strdup_printf("exited with %d", trace->status);
        return g_strdup(trace->ending == PM_ENDING_EXIT ? "exited" : "ended abruptly");
    }
}
