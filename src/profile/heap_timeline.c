#include "profile/heap_timeline.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { LEAST_SAMPLES = 4 }; /* less than this many is noise */

/* Most stacks have nothing live in most dumps, so an account lists only the others. */
typedef struct {
    guint moment;
    PmHolding level;
} Sighting;

static PmPoint *moments_of(const PmLedger *ledger)
{
    return (PmPoint *)ledger->moments->data;
}

static void account_destroy(void *account)
{
    g_array_unref(((PmAccount *)account)->sightings);
    g_free(account);
}

PmLedger *pm_ledger_create(void)
{
    PmLedger *ledger = g_new0(PmLedger, 1);
    ledger->moments = g_array_new(FALSE, FALSE, sizeof(PmPoint));
    ledger->accounts = g_ptr_array_new_with_free_func(account_destroy);
    ledger->by_stack = g_hash_table_new(NULL, NULL);
    return ledger;
}

void pm_ledger_destroy(PmLedger *ledger)
{
    g_hash_table_unref(ledger->by_stack);
    g_ptr_array_unref(ledger->accounts);
    g_array_unref(ledger->moments);
    g_free(ledger->program);
    g_free(ledger);
}

void pm_account_levels(const PmAccount *account, PmHolding levels[PM_MAX_MOMENTS])
{
    memset(levels, 0, PM_MAX_MOMENTS * sizeof *levels);
    for (guint i = 0; i < account->sightings->len; i++) {
        const Sighting *sighting = &g_array_index(account->sightings, Sighting, i);
        levels[sighting->moment] = sighting->level;
    }
}

static void sight(PmAccount *account, guint moment, PmHolding level)
{
    if (level.bytes <= 0)
        return;
    GArray *all = account->sightings;
    if (all->len == 0 || g_array_index(all, Sighting, all->len - 1).moment != moment)
        g_array_append_val(all, ((Sighting){moment}));
    PmHolding *sum = &g_array_index(all, Sighting, all->len - 1).level;
    sum->objects += level.objects;
    sum->bytes += level.bytes;
    account->peak = MAX(account->peak, sum->bytes);
}

guint pm_ledger_peak(const PmLedger *ledger)
{
    guint peak = 0;
    for (guint i = 0; i < ledger->moments->len; i++)
        peak = moments_of(ledger)[i].value >= moments_of(ledger)[peak].value ? i : peak;
    return peak;
}

gint64 pm_ledger_span(const PmLedger *ledger)
{
    const PmPoint *moments = moments_of(ledger);
    return (moments[ledger->moments->len - 1].time_us - moments[0].time_us) * PM_MICROSECOND;
}

/* What stays is spread evenly over time, however the dumps were. */
static void thin(PmLedger *ledger)
{
    PmPoint *moments = moments_of(ledger);
    gint64 least_gap = pm_ledger_span(ledger) / PM_MICROSECOND / (PM_MAX_MOMENTS / 2) + 1;
    guint kept[PM_MAX_MOMENTS], count = 0, peak = pm_ledger_peak(ledger);
    for (guint i = 0; i < PM_MAX_MOMENTS; i++) {
        if (i == 0 || i == peak || i == PM_MAX_MOMENTS - 1 ||
            moments[i].time_us - moments[count - 1].time_us >= least_gap) {
            moments[count] = moments[i];
            kept[count++] = i;
        }
    }
    g_array_set_size(ledger->moments, count);
    for (guint i = 0; i < ledger->accounts->len; i++) {
        PmAccount *account = ledger->accounts->pdata[i];
        PmHolding levels[PM_MAX_MOMENTS];
        pm_account_levels(account, levels);
        g_array_set_size(account->sightings, 0);
        for (guint moment = 0; moment < count; moment++)
            sight(account, moment, levels[kept[moment]]);
    }
}

void pm_ledger_begin(PmLedger *ledger, gint64 time_us, gint64 sample_bytes, gboolean is_at_exit)
{
    if (ledger->moments->len == PM_MAX_MOMENTS)
        thin(ledger);
    /* A file's time is coarse, and the clock can be set back. */
    if (ledger->moments->len > 0)
        time_us = MAX(time_us, moments_of(ledger)[ledger->moments->len - 1].time_us + 1);
    g_array_append_val(ledger->moments, ((PmPoint){time_us, 0}));
    ledger->dumps++;
    ledger->sample_bytes = MAX(ledger->sample_bytes, sample_bytes);
    ledger->has_exit = is_at_exit;
    for (guint i = 0; i < ledger->accounts->len; i++)
        ((PmAccount *)ledger->accounts->pdata[i])->allocated = 0;
}

void pm_ledger_add(PmLedger *ledger, const PmStack *stack, PmHolding level, double allocated)
{
    PmAccount *account = g_hash_table_lookup(ledger->by_stack, stack);
    if (!account) {
        account = g_new(PmAccount, 1);
        *account = (PmAccount){stack, .sightings = g_array_new(FALSE, FALSE, sizeof(Sighting))};
        g_ptr_array_add(ledger->accounts, account);
        g_hash_table_insert(ledger->by_stack, (void *)stack, account);
    }
    guint moment = ledger->moments->len - 1;
    sight(account, moment, level);
    account->allocated += allocated;
    moments_of(ledger)[moment].value += level.bytes;
}

/* Nothing is known to be old enough until a dump lies that far back. */
static void age_account(PmLedger *ledger, PmAccount *account)
{
    PmPoint *moments = moments_of(ledger);
    PmHolding levels[PM_MAX_MOMENTS];
    pm_account_levels(account, levels);
    g_array_set_size(account->sightings, 0);
    account->peak = 0;
    for (guint now = 0; now < ledger->moments->len; now++) {
        gint64 born_by = moments[now].time_us - pm_microseconds(ledger->min_age);
        guint lowest = now, at = now;
        while (at > 0 && moments[at].time_us > born_by && levels[lowest].bytes > 0) {
            at--;
            lowest = levels[at].bytes < levels[lowest].bytes ? at : lowest;
        }
        if (moments[at].time_us <= born_by) {
            sight(account, now, levels[lowest]);
            moments[now].value += levels[lowest].bytes;
        }
    }
}

static void drop_the_young(PmLedger *ledger)
{
    for (guint i = 0; i < ledger->moments->len; i++)
        moments_of(ledger)[i].value = 0;
    for (guint i = ledger->accounts->len; i-- > 0;) {
        PmAccount *account = ledger->accounts->pdata[i];
        age_account(ledger, account);
        if (account->peak == 0) {
            g_hash_table_remove(ledger->by_stack, account->stack);
            g_ptr_array_remove_index_fast(ledger->accounts, i);
        }
    }
}

/* A program that tidies up on its way out has still grown for as long as it worked. */
static guint count_working_moments(const PmLedger *ledger)
{
    const PmPoint *moments = moments_of(ledger);
    guint all = ledger->moments->len, count = all - ledger->has_exit;
    while (ledger->has_exit && count > all * 3 / 4 && count > 1 &&
           moments[count - 1].value < moments[count - 2].value)
        count--;
    return count;
}

/*
 * An array that doubles when it is full is flat for up to the later half of its life, which looks
 * like the end of a warm-up. Unlike that, it grows in leaps and never in number.
 */
static double rate_of_leaps(const PmLedger *ledger, const PmHolding *levels, guint count)
{
    enum { LEAST_LEAPS = 3 };
    /* A dump can catch the old array beside the new one, which is a third too much. */
    const double least_leap = 1.25, most_fall = 0.6, last_leap_after = 0.45;
    const PmPoint *moments = moments_of(ledger);
    guint leaps = 0, last = 0;
    /* Smaller arrays are seen or missed by chance. */
    while (last < count && levels[last].bytes < LEAST_SAMPLES * (double)ledger->sample_bytes)
        last++;
    for (guint i = last + 1; i < count; i++) {
        const PmHolding *before = &levels[last], *now = &levels[i];
        if (now->bytes < most_fall * before->bytes)
            return NAN;
        if (now->bytes >= least_leap * before->bytes &&
            now->bytes / now->objects >= least_leap * before->bytes / before->objects) {
            leaps++;
            last = i;
        }
    }
    if (leaps < LEAST_LEAPS || count < PM_LEAST_GROWTH_POINTS)
        return NAN;
    double span = (double)(moments[count - 1].time_us - moments[0].time_us);
    return (double)(moments[last].time_us - moments[0].time_us) > last_leap_after * span
               ? (levels[count - 1].bytes - levels[0].bytes) / span * G_TIME_SPAN_HOUR
               : NAN;
}

/* NaN unless it grows steadily. */
static double growth_rate(const PmLedger *ledger, const PmHolding *levels, guint count)
{
    g_autoptr(GArray) points = g_array_sized_new(FALSE, FALSE, sizeof(PmPoint), count);
    for (guint i = 0; i < count; i++)
        g_array_append_val(points, ((PmPoint){moments_of(ledger)[i].time_us, levels[i].bytes}));
    PmGrowth growth = pm_growth_measure(points, LEAST_SAMPLES * (double)ledger->sample_bytes);
    return growth.is_steady ? growth.per_hour : rate_of_leaps(ledger, levels, count);
}

static void judge(const PmLedger *ledger, PmAccount *account, guint working)
{
    PmHolding levels[PM_MAX_MOMENTS];
    pm_account_levels(account, levels);
    account->last = levels[ledger->moments->len - 1];
    gboolean may_grow = working > 0 && levels[working - 1].bytes > levels[0].bytes;
    account->per_hour = may_grow ? growth_rate(ledger, levels, working) : NAN;
    account->fate = !isnan(account->per_hour) ? PM_FATE_GROWING
                    : account->last.bytes > 0 ? PM_FATE_HELD
                                              : PM_FATE_TEMPORARY;
}

static double size_of(const PmAccount *account)
{
    return account->fate == PM_FATE_HELD
               ? account->last.bytes
               : MAX(account->peak, account->fate == PM_FATE_TEMPORARY ? account->allocated : 0);
}

static int compare_accounts(const void *left, const void *right)
{
    const PmAccount *a = *(PmAccount *const *)left, *b = *(PmAccount *const *)right;
    if (a->fate != b->fate)
        return PM_COMPARE(a->fate, b->fate);
    return size_of(a) != size_of(b) ? PM_COMPARE(size_of(b), size_of(a))
                                    : PM_COMPARE(pm_stack_id(a->stack), pm_stack_id(b->stack));
}

void pm_ledger_finish(PmLedger *ledger, gint64 min_age)
{
    ledger->min_age = min_age;
    if (min_age > 0)
        drop_the_young(ledger);
    guint working = count_working_moments(ledger);
    for (guint i = 0; i < ledger->accounts->len; i++)
        judge(ledger, ledger->accounts->pdata[i], working);
    g_ptr_array_sort(ledger->accounts, compare_accounts);
}

PmCapture *pm_ledger_capture(const PmLedger *ledger, guint moment, PmOrigin *origin,
                             const char *experiments)
{
    PmCapture *capture = pm_capture_create(origin);
    capture->time_us = moments_of(ledger)[moment].time_us;
    PmDump *dump = pm_capture_add_dump(capture, experiments, ledger->sample_bytes);
    for (guint i = 0; i < ledger->accounts->len; i++) {
        const PmAccount *account = ledger->accounts->pdata[i];
        PmHolding levels[PM_MAX_MOMENTS];
        pm_account_levels(account, levels);
        pm_dump_add(dump, account->stack, levels[moment].objects, levels[moment].bytes);
    }
    return capture;
}

const char *pm_fate_name(PmFate fate)
{
    return (const char *[]){"growing", "held", "temporary"}[fate];
}
