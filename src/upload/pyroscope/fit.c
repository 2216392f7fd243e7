#include "upload/pyroscope/fit.h"

#include "base/text.h"
#include "formats/pprof.h"

/* Some of a profile's entries. */
typedef struct {
    const PmEntry *const *entries;
    guint length;
    guint node; /* 1 for them all; the halves of n are 2n and 2n + 1 */
} Slice;

/* The server would cut it unmarked. One place is kept for PM_INCOMPLETE. */
static const PmStack *shorten(const PmStack *stack, guint depth, PmPool *pool)
{
    if (stack->depth > 0 && stack->depth + !stack->complete <= depth)
        return stack;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < MIN(stack->depth, depth - 1); i++)
        g_ptr_array_add(frames, (void *)stack->frames[i]);
    return pm_pool_stack(pool, frames, FALSE);
}

static const PmStack *other_stacks(PmPool *pool)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){PM_OTHER_STACKS}));
    return pm_pool_stack(pool, frames, TRUE);
}

/* The first `named` entries keep their stacks, up to `depth`. */
static PmPieceOutcome offer(const PmProfile *whole, Slice slice, guint named, guint depth,
                            const PmFitting *fitting)
{
    if (named + (named < slice.length) > PM_PYROSCOPE_MAX_STACKS)
        return PM_PIECE_TOO_LARGE;
    g_autoptr(PmProfile) profile = pm_profile_create(whole->type);
    profile->unit = whole->unit;
    profile->sample_bytes = whole->sample_bytes;
    profile->first_us = profile->last_us = whole->last_us;
    const PmStack *others = other_stacks(fitting->pool);
    for (guint i = 0; i < slice.length; i++) {
        PmEntry entry = *slice.entries[i];
        entry.stack = i < named ? shorten(entry.stack, depth, fitting->pool) : others;
        pm_profile_add(profile, &entry);
    }
    g_autoptr(GString) pprof = pm_pprof_encode(profile);
    PmPiece piece = {pprof, slice.node > 1 ? slice.node : 0, profile->samples,
                     named == 0 || depth == 1};
    if (pprof->len > fitting->max_size && !piece.is_smallest)
        return PM_PIECE_TOO_LARGE;
    return fitting->take(&piece, fitting->data);
}

static gboolean split(const PmProfile *profile, Slice slice, const PmFitting *fitting)
{
    guint depth = PM_PYROSCOPE_MAX_DEPTH, half = slice.length / 2;
    PmPieceOutcome outcome;
    do {
        outcome = offer(profile, slice, slice.length, depth, fitting);
    } while (outcome == PM_PIECE_TOO_LARGE && half == 0 && (depth /= 2) > 0);
    if (outcome != PM_PIECE_TOO_LARGE || half == 0)
        return outcome != PM_PIECE_STOP;
    return split(profile, (Slice){slice.entries, half, 2 * slice.node}, fitting) &&
           split(profile, (Slice){slice.entries + half, slice.length - half, 2 * slice.node + 1},
                 fitting);
}

static int compare_sizes(const void *left, const void *right)
{
    const PmEntry *a = *(const PmEntry *const *)left, *b = *(const PmEntry *const *)right;
    return PM_COMPARE(b->value, a->value) ?: PM_COMPARE(a->index, b->index);
}

static gboolean fold(const PmProfile *profile, const PmFitting *fitting)
{
    guint length = profile->entries->len;
    g_autofree const PmEntry **entries =
        g_memdup2(profile->entries->pdata, length * sizeof(void *));
    qsort((void *)entries, length, sizeof(void *), compare_sizes);
    guint named = length > PM_PYROSCOPE_MAX_STACKS ? PM_PYROSCOPE_MAX_STACKS - 1 : length;
    for (;; named = named * 3 / 4) {
        PmPieceOutcome outcome =
            offer(profile, (Slice){entries, length, 1}, named, PM_PYROSCOPE_MAX_DEPTH, fitting);
        if (outcome != PM_PIECE_TOO_LARGE || named == 0)
            return outcome != PM_PIECE_STOP;
    }
}

gboolean pm_pyroscope_fit(const PmProfile *profile, const PmFitting *fitting)
{
    /* The server shows names and lines, and each address would count against its limit of stacks.
     */
    g_autoptr(PmProfile) merged = pm_profile_without_places(profile, fitting->pool);
    Slice all = {(const PmEntry *const *)merged->entries->pdata, merged->entries->len, 1};
    if (all.length == 0)
        return TRUE;
    return profile->type == PM_TYPE_HEAP ? fold(merged, fitting) : split(merged, all, fitting);
}
