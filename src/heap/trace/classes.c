#include "heap/trace/classes.h"

#include "base/clock.h"

#include <string.h>

enum { FREES_PER_ALLOCATION = 4 };
#define LONGEST_PAUSE PM_SECOND

gboolean pm_teardown_is_under_way(PmTeardown *teardown, gint64 time)
{
    if (time - teardown->last_event >= LONGEST_PAUSE)
        teardown->lead = 0;
    teardown->last_event = time;
    return teardown->lead > 0;
}

void pm_teardown_note_allocation(PmTeardown *teardown, gint64 time)
{
    if (pm_teardown_is_under_way(teardown, time))
        teardown->lead -= MIN(teardown->lead, FREES_PER_ALLOCATION);
}

gboolean pm_teardown_note_free(PmTeardown *teardown, gint64 time, gint64 born)
{
    if (!pm_teardown_is_under_way(teardown, time)) {
        teardown->number++;
        teardown->began = time;
    }
    teardown->lead++;
    return born < teardown->began;
}

static void merge_ages(PmAges *ages, const PmAges *more)
{
    if (more->count == 0)
        return;
    ages->youngest = ages->count > 0 ? MIN(ages->youngest, more->youngest) : more->youngest;
    ages->oldest = MAX(ages->oldest, more->oldest);
    ages->count += more->count;
}

void pm_ages_add(PmAges *ages, guint32 age)
{
    merge_ages(ages, &(PmAges){1, age, age});
}

void pm_history_note_allocation(PmSiteHistory *history, const PmLiveSize *level, gboolean is_resize)
{
    const double growth = 1.1;
    if (history->live_count == 0 && !is_resize)
        history->calls_when_empty = history->calls;
    history->calls++;
    history->live_count++;
    history->most_count = MAX(history->most_count, history->live_count);
    if (level->bytes > growth * history->marked.bytes ||
        level->objects > growth * history->marked.objects) {
        history->calls_when_grown = history->calls;
        history->marked.bytes = MAX(history->marked.bytes, level->bytes);
        history->marked.objects = MAX(history->marked.objects, level->objects);
    }
}

static void come_to_stretch(PmSiteHistory *history, guint64 teardown)
{
    if (history->teardown == teardown)
        return;
    merge_ages(&history->freed, &history->torn_down);
    history->torn_down = (PmAges){0};
    history->teardown = teardown;
}

void pm_history_note_free(PmSiteHistory *history, guint32 age, guint64 teardown)
{
    history->live_count--;
    if (teardown != 0)
        come_to_stretch(history, teardown);
    pm_ages_add(teardown != 0 ? &history->torn_down : &history->freed, age);
}

static gboolean is_in(const PmFrame *frame, const char *file)
{
    return frame->module && strstr(frame->module, file);
}

/* The buffers of stdio, the loader's records and the C++ library's reserve: nobody can free them.
 */
static gboolean is_runtimes(const PmStack *stack)
{
    guint depth = 0;
    while (depth < stack->depth && is_in(stack->frames[depth], "/libstdc++"))
        depth++;
    if (depth == stack->depth)
        return FALSE;
    const PmFrame *frame = stack->frames[depth];
    return is_in(frame, "/ld-linux") || g_str_has_suffix(frame->function, "file_doallocate");
}

static gboolean empties(const PmSiteHistory *history)
{
    return history->calls_when_empty * 2 >= history->calls;
}

/* In a cache of N entries, the newest is alive, and one is evicted some N insertions after its own.
 */
static gboolean is_bounded(const PmSiteHistory *history)
{
    PmAges kept = history->unfreed;
    merge_ages(&kept, &history->torn_down);
    guint64 longest = history->freed.oldest;
    return history->freed.count > 0 && !empties(history) &&
           history->calls_when_grown * 3 <= history->calls * 2 &&
           kept.count * 2 >= history->most_count && kept.youngest <= longest &&
           kept.count <= 2 * (longest + 1);
}

void pm_history_classify(PmSiteHistory *history, guint64 teardown, const PmTrace *trace,
                         PmTraceSite *site)
{
    come_to_stretch(history, teardown);
    const PmAges *last = &history->torn_down;
    gboolean has_unfreed = history->unfreed.count > 0;
    gboolean is_cache = (has_unfreed || last->count > 0) && is_bounded(history);
    /* The temporaries of a loop's last round are freed at the end too, at their usual age. */
    gboolean is_usual = history->freed.count > 0 && last->oldest <= 2 * history->freed.oldest + 1 &&
                        (empties(history) || has_unfreed);
    site->holds_freed = last->count > 0 && (is_cache || !is_usual);
    site->holds_unfreed = trace->ending == PM_ENDING_EXEC || is_runtimes(site->stack);
    site->class = is_cache                              ? PM_CLASS_BOUNDED
                  : has_unfreed && !site->holds_unfreed ? PM_CLASS_LEAKED
                  : has_unfreed || site->holds_freed    ? PM_CLASS_HELD
                                                        : PM_CLASS_TEMPORARY;
}
