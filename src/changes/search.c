#include "changes/search.h"

#include "base/text.h"
#include "changes/confirmation.h"
#include "changes/level_shifts.h"

enum {
    MOST_DIFFS = 24,
    MOST_CAPTURES_A_SIDE = 20000,
    LOOKS_A_WINDOW = 4, /* times that close are nearly one test */
    SAME_TIME = 2,      /* in steps */
};
#define DAY_US (24 * G_TIME_SPAN_HOUR)

struct PmChangeSearch {
    PmFunctionSeries *series;
    GHashTable *confirmations; /* of the last run, by their ranges and captures */
};

static GHashTable *create_confirmations(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)pm_confirmation_destroy);
}

PmChangeSearch *pm_change_search_create(void)
{
    return g_memdup2(&(PmChangeSearch){pm_function_series_create(), create_confirmations()},
                     sizeof(PmChangeSearch));
}

void pm_change_search_destroy(PmChangeSearch *search)
{
    pm_function_series_destroy(search->series);
    g_hash_table_unref(search->confirmations);
    g_free(search);
}

gsize pm_change_search_bytes(const PmChangeSearch *search)
{
    return pm_function_series_bytes(search->series);
}

typedef struct {
    const char *name;
    PmShift shift;
    gboolean is_judged;
} Candidate;

typedef struct {
    PmChangeSearch *search;
    const PmRangeSource *source;
    const PmCpuTimeline *timeline;
    PmAxis axis;
    GHashTable *values;        /* see pm_function_series_table */
    GArray *candidates;        /* the highest score first */
    GHashTable *confirmations; /* of the run before */
    GPtrArray *changes;
} Run;

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return PM_COMPARE(b->shift.score, a->shift.score) ?: g_strcmp0(a->name, b->name);
}

static void list_candidates(const Run *run)
{
    g_autoptr(GArray) shifts = g_array_new(FALSE, FALSE, sizeof(PmShift));
    GHashTableIter next;
    g_hash_table_iter_init(&next, run->values);
    for (void *name, *values; g_hash_table_iter_next(&next, &name, &values);) {
        pm_shifts_find(&run->axis, values, !g_str_equal(name, PM_ALL_FUNCTIONS),
                       g_array_set_size(shifts, 0));
        for (guint i = 0; i < shifts->len; i++)
            g_array_append_val(run->candidates,
                               ((Candidate){name, g_array_index(shifts, PmShift, i)}));
    }
    g_array_sort(run->candidates, compare_candidates);
}

static gint64 count_captures(const Run *run, const PmWindows *windows, int side)
{
    gint64 captures = 0;
    for (guint step = windows->first[side]; step < windows->end[side]; step++)
        captures += run->timeline->captures[step];
    return captures;
}

/* The steps beside the shift may have both levels. A large service needs less than a day. */
static PmWindows windows_to_compare(const Run *run, guint step)
{
    PmWindows windows = pm_windows_at(&run->axis, step, 1);
    while (windows.end[PM_SIDE_B] > windows.first[PM_SIDE_B] + 1 &&
           windows.end[PM_SIDE_A] > windows.first[PM_SIDE_A] + 1 &&
           MAX(count_captures(run, &windows, PM_SIDE_A), count_captures(run, &windows, PM_SIDE_B)) >
               MOST_CAPTURES_A_SIDE) {
        windows.end[PM_SIDE_B]--;
        if (run->axis.day)
            windows.end[PM_SIDE_A]--;
        else
            windows.first[PM_SIDE_A]++;
    }
    return windows;
}

static guint distance(guint a, guint b)
{
    return MAX(a, b) - MIN(a, b);
}

static GHashTable *list_suspects(const Run *run, guint step, GString *key)
{
    GHashTable *suspects = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < run->candidates->len; i++) {
        const Candidate *candidate = &g_array_index(run->candidates, Candidate, i);
        if (candidate->shift.is_strong && distance(candidate->shift.step, step) <= SAME_TIME &&
            g_hash_table_add(suspects, (void *)candidate->name))
            g_string_append_printf(key, "%s\n", candidate->name);
    }
    return suspects;
}

static const PmConfirmation *confirm(const Run *run, guint step, PmTimeRange range[PM_SIDES],
                                     GError **error)
{
    PmWindows windows = windows_to_compare(run, step), whole = pm_windows_at(&run->axis, step, 0);
    g_autoptr(GString) key = g_string_new(NULL);
    for (int side = 0; side < PM_SIDES; side++) {
        range[side] = pm_cpu_timeline_range(run->timeline, windows.first[side], windows.end[side]);
        g_string_append_printf(key, "%ld %ld %ld ", range[side].since_us, range[side].until_us,
                               count_captures(run, &windows, side));
    }
    g_autoptr(GHashTable) suspects = list_suspects(run, step, key);
    void *old_key = NULL, *confirmation = NULL;
    double looks =
        LOOKS_A_WINDOW * (double)run->axis.count / (whole.end[PM_SIDE_B] - whole.first[PM_SIDE_B]);
    if (!g_hash_table_steal_extended(run->confirmations, key->str, &old_key, &confirmation))
        confirmation = pm_confirmation_take(run->source, range, looks, suspects, error);
    if (confirmation)
        g_hash_table_insert(run->search->confirmations, old_key ?: g_strdup(key->str),
                            confirmation);
    return confirmation;
}

/* Of what first appears at a step, and is still there: those that are the last to come by the
 * shift. */
typedef struct {
    guint shift, earliest;
    guint step;
    GPtrArray *names;
} Arrivals;

static void note_arrival(Arrivals *arrivals, guint step, const char *name)
{
    if (step < MAX(arrivals->earliest, arrivals->step) || step > arrivals->shift + 1)
        return;
    if (step > arrivals->step)
        g_ptr_array_set_size(arrivals->names, 0);
    arrivals->step = step;
    g_ptr_array_add(arrivals->names, g_strdup(name));
}

static Arrivals begin_arrivals(const Run *run, guint shift)
{
    /* A rolling deploy begins some time before the middle of its change. */
    guint reach = (run->axis.day ?: run->axis.count / 2) / 2;
    return (Arrivals){shift, MAX(shift, reach + 1) - reach, 0,
                      g_ptr_array_new_with_free_func(g_free)};
}

static GPtrArray *find_new_builds(const Run *run, guint shift)
{
    Arrivals arrivals = begin_arrivals(run, shift);
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    const GPtrArray *later = NULL;
    for (guint step = 0; step < MIN(shift + PM_LASTING_STEPS, run->axis.count); step++) {
        const GPtrArray *builds = pm_function_series_builds(run->search->series, step);
        for (guint i = 0; builds && i < builds->len; i++)
            if (!g_hash_table_contains(firsts, builds->pdata[i]))
                g_hash_table_insert(firsts, builds->pdata[i], GUINT_TO_POINTER(step));
        later = builds ?: later;
    }
    for (guint i = 0; later && i < later->len; i++)
        note_arrival(&arrivals, GPOINTER_TO_UINT(g_hash_table_lookup(firsts, later->pdata[i])),
                     later->pdata[i]);
    return arrivals.names;
}

static GPtrArray *find_new_experiments(const Run *run, guint shift)
{
    Arrivals arrivals = begin_arrivals(run, shift);
    for (guint i = 0; i < run->timeline->series->len; i++) {
        const PmCpuSeries *series = run->timeline->series->pdata[i];
        guint first = 0;
        while (first < run->axis.count && series->seconds[first] <= 0)
            first++;
        if (!g_str_equal(series->name, PM_NO_EXPERIMENT) &&
            !g_str_equal(series->name, PM_OTHER_SERIES))
            note_arrival(&arrivals, first, series->name);
    }
    return arrivals.names;
}

static void change_destroy(void *data)
{
    g_autofree PmLastingChange *change = data;
    g_free(change->name);
    g_ptr_array_unref(change->builds);
    g_ptr_array_unref(change->experiments);
}

/*
 * The shift that a cause belongs to; NULL if it is of another time within the ranges, or did not
 * last. A function with most of the time shows little in its own share, and takes another's.
 */
static const PmShift *shift_of(const Run *run, const PmCause *cause, const PmShift *proposed,
                               const PmWindows *windows)
{
    for (guint i = 0; i < run->candidates->len; i++) {
        const Candidate *own = &g_array_index(run->candidates, Candidate, i);
        if (g_str_equal(own->name, cause->name) && own->shift.step >= windows->first[PM_SIDE_A] &&
            own->shift.step < windows->end[PM_SIDE_B])
            return !own->is_judged && distance(own->shift.step, proposed->step) <= SAME_TIME
                       ? &own->shift
                       : NULL;
    }
    const double *values = g_hash_table_lookup(run->values, cause->name), large = 0.3;
    return values && values[run->axis.count - 1] + values[proposed->step] > large &&
                   pm_shift_lasts(&run->axis, values, proposed->step,
                                  pm_change_delta(&cause->change))
               ? proposed
               : NULL;
}

static gboolean is_listed(const Run *run, const char *name, const PmTimeRange range[PM_SIDES])
{
    for (guint i = 0; i < run->changes->len; i++) {
        const PmLastingChange *change = run->changes->pdata[i];
        if (g_str_equal(change->name, name) && change->time_us > range[PM_SIDE_A].since_us &&
            change->time_us < range[PM_SIDE_B].until_us)
            return TRUE;
    }
    return FALSE;
}

static gboolean judge(const Run *run, const PmShift *proposed, GError **error)
{
    PmTimeRange range[PM_SIDES];
    const PmConfirmation *confirmation = confirm(run, proposed->step, range, error);
    if (!confirmation)
        return FALSE;
    PmWindows windows = pm_windows_at(&run->axis, proposed->step, 0);
    for (guint i = 0; i < confirmation->causes->len; i++) {
        const PmCause *cause = &g_array_index(confirmation->causes, PmCause, i);
        const PmShift *shift = shift_of(run, cause, proposed, &windows);
        if (!shift || is_listed(run, cause->name, range) ||
            (cause->needs_focus && shift->delta * pm_change_delta(&cause->change) < 0))
            continue;
        PmLastingChange *change = g_new(PmLastingChange, 1);
        *change = (PmLastingChange){g_strdup(cause->name),
                                    run->timeline->start_us +
                                        (gint64)(shift->position * (double)run->timeline->step_us),
                                    confirmation->unit,
                                    cause->change,
                                    confirmation->total,
                                    {range[PM_SIDE_A], range[PM_SIDE_B]},
                                    find_new_builds(run, shift->step),
                                    find_new_experiments(run, shift->step),
                                    cause->needs_focus};
        if (shift->is_gradual && change->builds->len + change->experiments->len == 0)
            change_destroy(change);
        else
            g_ptr_array_add(run->changes, change);
    }
    for (guint i = 0; i < run->candidates->len; i++) {
        Candidate *candidate = &g_array_index(run->candidates, Candidate, i);
        candidate->is_judged |= distance(candidate->shift.step, proposed->step) <= SAME_TIME;
    }
    return TRUE;
}

static int compare_changes(const void *left, const void *right)
{
    const PmLastingChange *a = *(PmLastingChange *const *)left,
                          *b = *(PmLastingChange *const *)right;
    return PM_COMPARE(b->range[PM_SIDE_B].since_us, a->range[PM_SIDE_B].since_us)
               ?: PM_COMPARE(pm_lasting_change_share(b), pm_lasting_change_share(a));
}

GPtrArray *pm_change_search_run(PmChangeSearch *search, const PmRangeSource *source,
                                const PmCpuTimeline *timeline, GError **error)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(change_destroy);
    if (timeline->steps < 2 * PM_LASTING_STEPS)
        return g_steal_pointer(&changes);
    if (!pm_function_series_update(search->series, source, timeline, error))
        return NULL;
    g_autofree double *samples = NULL;
    g_autoptr(GHashTable) values = pm_function_series_table(search->series, &samples);
    g_autoptr(GHashTable) before = search->confirmations;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    search->confirmations = create_confirmations();
    guint day = (guint)(DAY_US / timeline->step_us);
    gboolean has_days = day >= PM_LASTING_STEPS && timeline->steps >= 2 * day;
    Run run = {search, source,     timeline, {timeline->steps, has_days ? day : 0, samples},
               values, candidates, before,   changes};
    list_candidates(&run);
    for (guint i = 0, diffs = 0; i < candidates->len && diffs < MOST_DIFFS; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        diffs += !candidate->is_judged;
        if (!candidate->is_judged && !judge(&run, &candidate->shift, error))
            return NULL;
    }
    g_ptr_array_sort(changes, compare_changes);
    return g_steal_pointer(&changes);
}
