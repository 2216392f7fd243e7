#include "profile/lineage.h"

#include "base/text.h"

enum {
    /* Two processes that run side by side show in turn in 1 of 12,870 cases with this many. */
    CONVINCING_CAPTURES = 8,
    /* One pass over a host's processes gives each a capture and a dump, in about this time. */
    PASS_CAPTURES = 2,
    PASS_US = G_TIME_SPAN_SECOND,
    HANDOVER_PARTS = 5, /* old and new may overlap for one such part of the shorter life */
};

typedef struct Lineage {
    PmLifetime span;        /* of all its processes */
    struct Lineage *joined; /* the earlier one that it has become part of */
} Lineage;

static gboolean follows(const PmLifetime *later, const PmLifetime *earlier)
{
    if (MAX(earlier->captures, later->captures) <= PASS_CAPTURES &&
        later->last_us - earlier->first_us < PASS_US)
        return FALSE;
    gint64 shorter = MIN(later->last_us - later->first_us, earlier->last_us - earlier->first_us);
    return earlier->last_us - later->first_us < shorter / HANDOVER_PARTS;
}

static int compare_groups(const Lineage *a, const Lineage *b, gboolean by_host)
{
    return PM_COMPARE(a->span.service, b->span.service)
               ?: by_host ? PM_COMPARE(a->span.host, b->span.host)
                          : 0;
}

static int compare_starts(const void *left, const void *right, void *by_host)
{
    const Lineage *a = *(Lineage *const *)left, *b = *(Lineage *const *)right;
    return compare_groups(a, b, GPOINTER_TO_INT(by_host)) ?: PM_COMPARE(a->span.first_us, b->span.first_us) ?: PM_COMPARE(a->span.process, b->span.process);
}

static int compare_ends(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    const Lineage *a = left, *b = right;
    return PM_COMPARE(a->span.last_us, b->span.last_us)
               ?: PM_COMPARE(a->span.process, b->span.process);
}

/* `open` has the lineages of the group so far. The one that ended first is the one to continue. */
static void place(GSequence *open, Lineage *next)
{
    GSequenceIter *first = g_sequence_get_begin_iter(open);
    Lineage *ended = g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
    if (!ended || !follows(&next->span, &ended->span)) {
        g_sequence_insert_sorted(open, next, compare_ends, NULL);
        return;
    }
    next->joined = ended;
    ended->span.last_us = next->span.last_us;
    ended->span.captures += next->span.captures;
    ended->span.dumps += next->span.dumps;
    g_sequence_sort_changed(first, compare_ends, NULL);
}

/*
 * A host that captures all its processes at once shows when one is gone. Elsewhere, it takes many
 * captures to tell that from chance.
 */
static void join(Lineage *all, guint count, gboolean by_host)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (Lineage *at = all; at < all + count; at++)
        if (!at->joined &&
            (by_host ? !at->span.is_drawn : at->span.captures >= CONVINCING_CAPTURES))
            g_ptr_array_add(order, at);
    g_ptr_array_sort_with_data(order, compare_starts, GINT_TO_POINTER(by_host));
    for (guint i = 0; i < order->len;) {
        g_autoptr(GSequence) open = g_sequence_new(NULL);
        const Lineage *first = order->pdata[i];
        for (; i < order->len && compare_groups(first, order->pdata[i], by_host) == 0; i++)
            place(open, order->pdata[i]);
    }
}

guint pm_lineages_find(GArray *lifetimes)
{
    g_autofree Lineage *all = g_new0(Lineage, lifetimes->len + 1);
    for (guint i = 0; i < lifetimes->len; i++)
        all[i].span = g_array_index(lifetimes, PmLifetime, i);
    join(all, lifetimes->len, TRUE);
    join(all, lifetimes->len, FALSE);
    guint replacements = 0;
    for (guint i = 0; i < lifetimes->len; i++) {
        const Lineage *whole = &all[i];
        while (whole->joined)
            whole = whole->joined;
        g_array_index(lifetimes, PmLifetime, i).lineage_dumps = whole->span.dumps;
        replacements += all[i].joined != NULL;
    }
    return replacements;
}
