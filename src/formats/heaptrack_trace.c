/*
 * A trace has counts and not events, so the events are made up to give the same counts. Within its
 * cohort's range, each block is born as late and freed as early as it can be: the level is then
 * never above the true one, and meets it at the peak.
 */
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/heaptrack.h"
#include "formats/heaptrack_records.h"

enum { MOST_CALLS = 100000000 };

typedef enum { FREE, BOTH, ALLOCATE } Action;

typedef struct {
    gint64 time;
    Action action;
    guint allocation;
    guint64 count, size;
} Step;

typedef struct {
    PmHeaptrackRecords records;
    GArray *steps;
} Plan;

/* Blocks of two sizes, a byte apart, add up to the very sum. `freed` is negative for never. */
static void plan_blocks(Plan *plan, guint trace, PmLiveSize amount, gint64 born, gint64 freed)
{
    if (amount.objects < 1 || amount.bytes < 0)
        return;
    guint64 count = (guint64)amount.objects, bytes = (guint64)amount.bytes;
    for (guint64 extra = 0; extra < 2; extra++) {
        Step step = {born, born == freed ? BOTH : ALLOCATE, 0,
                     extra ? bytes % count : count - bytes % count, bytes / count + extra};
        if (step.count == 0)
            continue;
        step.allocation = pm_heaptrack_allocation(&plan->records, step.size, trace);
        g_array_append_val(plan->steps, step);
        if (freed > born)
            g_array_append_val(plan->steps,
                               ((Step){freed, FREE, step.allocation, step.count, step.size}));
    }
}

static void plan_site(Plan *plan, const PmTrace *trace, const PmTraceSite *site)
{
    guint stack = pm_heaptrack_trace(&plan->records, site->stack);
    gint64 peak = trace->peak_time[0];
    for (guint i = 0; i < site->cohorts->len; i++) {
        const PmCohort *cohort = &g_array_index(site->cohorts, PmCohort, i);
        gint64 born = MIN(cohort->most[PM_AXIS_BIRTH], trace->ended);
        gint64 freed = cohort->least[PM_AXIS_BIRTH] + cohort->least[PM_AXIS_LIFETIME];
        gboolean is_unfreed = cohort->kind == PM_COHORT_UNFREED;
        /* What the runtime keeps is no leak. */
        gint64 at_end = site->holds_unfreed ? trace->ended + 1 : -1;
        PmLiveSize rest = cohort->all;
        pm_live_size_add(&rest, cohort->at_peak, -1);
        plan_blocks(plan, stack, cohort->at_peak, MIN(born, peak - 1),
                    is_unfreed ? at_end : MAX(freed, peak));
        plan_blocks(plan, stack, rest, born, is_unfreed ? at_end : MAX(freed, born));
    }
}

static int compare_steps(const void *left, const void *right)
{
    const Step *a = left, *b = right;
    return PM_COMPARE(a->time, b->time) ?: PM_COMPARE(a->action, b->action);
}

static void write_step(GString *out, const Step *step)
{
    char lines[32];
    int size =
        step->action == BOTH
            ? g_snprintf(lines, sizeof lines, "+ %x\n- %x\n", step->allocation, step->allocation)
            : g_snprintf(lines, sizeof lines, "%c %x\n", step->action == FREE ? '-' : '+',
                         step->allocation);
    for (guint64 i = 0; i < step->count; i++)
        g_string_append_len(out, lines, size);
}

/* A brief block that would reach the peak at the time that it has been given goes first of all. */
static void move_from_peak(GArray *steps, double peak)
{
    double live = 0;
    for (guint i = 0; i < steps->len; i++) {
        Step *step = &g_array_index(steps, Step, i);
        if (step->action != BOTH)
            live += (step->action == FREE ? -1.0 : 1.0) * (double)step->count * (double)step->size;
        else if (live + (double)step->size >= peak)
            step->time = -1;
    }
}

gboolean pm_heaptrack_write_trace(GString *out, const PmTrace *trace, GError **error)
{
    if (pm_trace_amount(trace, PM_ALLOCATIONS_ALL, FALSE).objects > MOST_CALLS)
        return pm_fail(error, PM_ERROR_LIMIT,
                       "heaptrack's format has lines for each call, and the limit is %d calls.\n"
                       "Fix: leave the briefest out, as with --min-lifetime 1ms.",
                       MOST_CALLS);
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
    Plan plan = {.steps = steps};
    pm_heaptrack_records_init(&plan.records, out, trace->program);
    for (guint i = 0; i < trace->sites->len; i++) {
        const PmTraceSite *site = trace->sites->pdata[i];
        if (!site->is_mapping && site->cohorts->len > 0)
            plan_site(&plan, trace, site);
    }
    pm_heaptrack_records_deinit(&plan.records);
    g_array_sort(steps, compare_steps);
    move_from_peak(steps, pm_trace_amount(trace, PM_ALLOCATIONS_PEAK, FALSE).bytes);
    g_array_sort(steps, compare_steps);
    gint64 clock = 0;
    for (guint i = 0; i <= steps->len; i++) {
        const Step *step = i < steps->len ? &g_array_index(steps, Step, i) : NULL;
        gint64 time = ((step ? step->time : trace->ended) - trace->began) / PM_MILLISECOND;
        if (time > clock || !step)
            g_string_append_printf(out, "c %lx\n", clock = MAX(time, clock));
        if (step)
            write_step(out, step);
    }
    return TRUE;
}
