#include "heap/trace/pairing.h"

#include "base/clock.h"
#include "heap/trace/classes.h"
#include "heap/trace/cohorts.h"
#include "heap/trace/levels.h"
#include "heap/trace/live_mappings.h"
#include "heap/trace/threads.h"
#include "preload/ring.h"

#include <math.h>

#define USUAL_GAP PM_MILLISECOND

/* Without a tag. No size is larger either. */
#define ADDRESS_MASK (G_MAXUINT64 >> 16)

/* Of the heap, or of the mappings. */
typedef struct {
    double live, peak;
    GHashTable *sites; /* indexes plus one, by stack */
} Account;

struct PmPairing {
    const PmPairingSettings *settings;
    PmTrace *trace;
    gint64 now, last_birth;
    Account accounts[2];
    PmLiveBlocks *blocks;
    GTree *mappings;
    GArray *histories; /* PmSiteHistory, by site */
    PmTeardown teardown;
    PmLevels levels;
    PmCohorts *cohorts;
    PmTracedThreads threads;
    const PmStack *last_stack; /* in the heap */
    guint last_site;
    GHashTable *certain_sites; /* if sampled: by caller, the GArray of those that it has served */
};

PmPairing *pm_pairing_create(const PmPairingSettings *settings, const PmTraceEvent *begin,
                             PmPool *pool)
{
    PmTrace *trace = pm_trace_create();
    trace->id = begin->trace;
    trace->pid = begin->pid;
    trace->parent_pid = begin->parent_pid;
    trace->program = begin->text;
    trace->note = begin->note;
    trace->began = trace->peak_time[0] = trace->peak_time[1] = begin->time;
    trace->sample_bytes = settings->sample_bytes;
    PmPairing *pairing = g_new(PmPairing, 1);
    *pairing = (PmPairing){
        settings,
        trace,
        begin->time,
        .accounts = {{.sites = g_hash_table_new(NULL, NULL)},
                     {.sites = g_hash_table_new(NULL, NULL)}},
        pm_live_blocks_create(),
        pm_live_mappings_create(),
        g_array_new(FALSE, TRUE, sizeof(PmSiteHistory)),
        .cohorts = pm_cohorts_create(trace),
        .certain_sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    pm_levels_init(&pairing->levels, trace, settings->gap ?: USUAL_GAP);
    pm_traced_threads_init(&pairing->threads, trace, pool);
    return pairing;
}

static PmTraceSite *site_at(const PmPairing *pairing, guint index)
{
    return pairing->trace->sites->pdata[index];
}

static PmSiteHistory *history_at(const PmPairing *pairing, guint index)
{
    return &g_array_index(pairing->histories, PmSiteHistory, index);
}

static guint site_of(PmPairing *pairing, const PmStack *stack, gboolean is_mapping)
{
    if (!is_mapping && stack == pairing->last_stack)
        return pairing->last_site;
    GHashTable *sites = pairing->accounts[is_mapping].sites;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(sites, stack));
    if (place == 0) {
        pm_trace_add_site(pairing->trace, stack, is_mapping);
        place = pairing->trace->sites->len;
        g_array_set_size(pairing->histories, place);
        g_hash_table_insert(sites, (void *)stack, GUINT_TO_POINTER(place));
    }
    pairing->last_stack = is_mapping ? NULL : stack;
    return pairing->last_site = place - 1;
}

static inline PmLiveSize amount_of(const PmPairing *pairing, const PmBlock *block)
{
    double size = (double)block->size;
    if (!block->is_by_chance)
        return (PmLiveSize){!block->is_part, size};
    double weight = -1 / expm1(-fmax(size, 1) / (double)pairing->settings->sample_bytes);
    return (PmLiveSize){weight, weight * size, (weight - 1) * weight * size * size};
}

/* A peak's time is its number too. */
static PmCandidates candidates_of(const PmPairing *pairing, guint site)
{
    return (PmCandidates){pairing->teardown.number,
                          (guint64)pairing->trace->peak_time[site_at(pairing, site)->is_mapping]};
}

static void count_life(PmPairing *pairing, const PmBlock *block, PmCohortKind kind,
                       gboolean is_held)
{
    gint64 size = (gint64)block->size, lifetime = pairing->now - block->born;
    PmCandidates candidates = candidates_of(pairing, block->site);
    PmCohort cohort = {kind, block->thread, amount_of(pairing, block),
                       .least = {size, lifetime, block->born},
                       .most = {size, lifetime, block->born}};
    if (is_held)
        cohort.held = cohort.all;
    if ((guint64)block->born < candidates.peak)
        cohort.at_peak = cohort.all;
    pm_cohorts_add(pairing->cohorts, block->site, &cohort, candidates);
    const PmPairingSettings *settings = pairing->settings;
    if (kind != PM_COHORT_CULLED && settings->take_lifetime)
        settings->take_lifetime(
            settings->data, pairing->trace,
            &(PmLifetime){block->site, block->thread, block->address, block->size, block->born,
                          kind == PM_COHORT_LISTED ? pairing->now : -1, block->is_part});
}

static void retire(PmPairing *pairing, const PmBlock *block, gboolean is_resize)
{
    PmSiteHistory *history = history_at(pairing, block->site);
    gboolean is_mapping = site_at(pairing, block->site)->is_mapping;
    gboolean is_old = pairing->now - block->born >= pairing->settings->min_age;
    gboolean is_under_way = pm_teardown_is_under_way(&pairing->teardown, pairing->now);
    /* Neither a resize nor a block that is freed at once begins a teardown. */
    gboolean is_at_once = block->born == pairing->last_birth && !is_under_way &&
                          (history->has_freed_at_once || history->live_count == 1);
    history->has_freed_at_once |= block->born == pairing->last_birth && !is_resize;
    gboolean is_held = (is_under_way || (!is_resize && !is_at_once)) &&
                       pm_teardown_note_free(&pairing->teardown, pairing->now, block->born);
    if (!block->is_part)
        pm_history_note_free(history, (guint32)history->calls - block->call,
                             is_held ? pairing->teardown.number : 0);
    pm_levels_change(&pairing->levels, block->site, amount_of(pairing, block), -1);
    if (is_mapping || pairing->settings->sample_bytes == 0)
        pairing->accounts[is_mapping].live -= (double)block->size;
    count_life(pairing, block, is_old ? PM_COHORT_LISTED : PM_COHORT_CULLED, is_held);
}

static void admit(PmPairing *pairing, const PmTraceEvent *event, gboolean is_resize, PmBlock *block)
{
    gboolean is_mapping = event->kind != PM_EVENT_ALLOCATE;
    PmTracedThread *thread = pm_traced_thread(&pairing->threads, event->tid);
    *block = (PmBlock){event->address & ADDRESS_MASK,
                       event->size & ADDRESS_MASK,
                       pairing->now,
                       site_of(pairing, event->stack, is_mapping),
                       0,
                       pm_traced_thread_row(&pairing->threads, thread),
                       event->is_by_chance};
    const PmLiveSize *level =
        pm_levels_change(&pairing->levels, block->site, amount_of(pairing, block), 1);
    PmTraceSite *site = site_at(pairing, block->site);
    site->highest = MAX(site->highest, level->bytes);
    site->has_unseen |= event->is_by_chance;
    PmSiteHistory *history = history_at(pairing, block->site);
    pm_history_note_allocation(history, level, is_resize);
    block->call = (guint32)history->calls;
    pm_teardown_note_allocation(&pairing->teardown, pairing->now);
    pairing->last_birth = pairing->now;
    Account *account = &pairing->accounts[is_mapping];
    if ((is_mapping || pairing->settings->sample_bytes == 0) &&
        (account->live += (double)block->size) > account->peak) {
        account->peak = account->live;
        pairing->trace->peak_time[is_mapping] = pairing->now + 1;
    }
}

/* Once a caller's certain calls are used up, each site that it has served may have had more. */
static void note_certain_call(PmPairing *pairing, guint caller, guint site)
{
    GArray *sites = g_hash_table_lookup(pairing->certain_sites, GUINT_TO_POINTER(caller));
    if (!sites) {
        sites = g_array_new(FALSE, FALSE, sizeof(guint));
        g_hash_table_insert(pairing->certain_sites, GUINT_TO_POINTER(caller), sites);
    }
    g_array_append_val(sites, site);
    if (sites->len < PM_CERTAIN_CALLS)
        return;
    for (guint i = 0; i < sites->len; i++)
        site_at(pairing, g_array_index(sites, guint, i))->has_unseen = TRUE;
    g_array_set_size(sites, 0);
}

/* Returns whether the thread had a block with realloc, which has now taken it. */
static gboolean end_resize(PmPairing *pairing, PmTracedThread *thread, gboolean is_resize)
{
    if (thread->resized.address == 0)
        return FALSE;
    retire(pairing, &thread->resized, is_resize);
    thread->resized.address = 0;
    pairing->now++;
    return TRUE;
}

/* A block that is in the way was freed by a call that the library does not see. */
static PmBlock *make_place(PmPairing *pairing, guint64 address)
{
    PmBlock *place = pm_live_blocks_place(pairing->blocks, address);
    if (place->address != 0) {
        retire(pairing, place, FALSE);
        pairing->now++;
    }
    return place;
}

static void allocate(PmPairing *pairing, const PmTraceEvent *event, PmTracedThread *thread)
{
    gboolean is_resize = end_resize(pairing, thread, TRUE);
    PmBlock *block = make_place(pairing, event->address & ADDRESS_MASK);
    admit(pairing, event, is_resize, block);
    if (pairing->settings->sample_bytes != 0 && !event->is_by_chance)
        note_certain_call(pairing, event->caller, block->site);
}

/* With `resized`, the block goes there, and lives on. */
static void release(PmPairing *pairing, guint64 address, PmBlock *resized)
{
    const PmBlock *block = pm_live_blocks_find(pairing->blocks, address & ADDRESS_MASK);
    if (!block)
        return;
    if (resized)
        *resized = *block;
    else
        retire(pairing, block, FALSE);
    pm_live_blocks_remove(pairing->blocks, block);
}

static gboolean unmap(PmPairing *pairing, const PmTraceEvent *event)
{
    guint64 start = event->address & ADDRESS_MASK, end = start + (event->size & ADDRESS_MASK);
    gboolean has_found = FALSE;
    for (PmBlock piece; pm_live_mappings_take(pairing->mappings, start, end, &piece);
         pairing->now++) {
        retire(pairing, &piece, FALSE);
        has_found = TRUE;
    }
    return has_found;
}

static void map(PmPairing *pairing, const PmTraceEvent *event, gboolean is_wanted)
{
    unmap(pairing, event);
    if (!is_wanted || (event->size & ADDRESS_MASK) == 0)
        return;
    PmBlock block;
    admit(pairing, event, event->kind == PM_EVENT_REMAP, &block);
    pm_live_mappings_add(pairing->mappings, &block);
}

/* The process keeps its own totals. A new peak that is not this event's was just before it. */
static inline void take_totals(PmPairing *pairing, const PmTraceEvent *event, gboolean is_after)
{
    Account *heap = pairing->accounts;
    if (pairing->settings->sample_bytes == 0 ||
        is_after != (event->kind == PM_EVENT_ALLOCATE && event->live >= event->peak))
        return;
    heap->live = (double)event->live;
    if ((double)event->peak > heap->peak) {
        heap->peak = (double)event->peak;
        pairing->trace->peak_time[0] = pairing->now + is_after;
    }
    if (event->kind == PM_EVENT_TOTALS) {
        pairing->trace->allocated = (PmLiveSize){(double)event->calls, (double)event->size};
        pairing->trace->unfreed = (PmLiveSize){(double)(event->calls - event->frees), heap->live};
    }
}

static void take_heap_event(PmPairing *pairing, const PmTraceEvent *event, PmTracedThread *thread)
{
    take_totals(pairing, event, FALSE);
    if (event->kind == PM_EVENT_ALLOCATE && (event->address & ADDRESS_MASK) != 0)
        allocate(pairing, event, thread);
    else if (event->kind == PM_EVENT_RELEASE && !end_resize(pairing, thread, FALSE))
        release(pairing, event->address, NULL);
    take_totals(pairing, event, TRUE);
}

static void advance(PmPairing *pairing, gint64 time)
{
    pairing->now = MAX(time, pairing->now + 1);
    if (pairing->now >= pairing->levels.due)
        pm_levels_advance(&pairing->levels, pairing->now, pairing->accounts->live);
}

void pm_pairing_take(PmPairing *pairing, const PmTraceEvent *event)
{
    advance(pairing, event->time);
    PmTracedThread *thread = pm_traced_thread(&pairing->threads, event->tid);
    switch (event->kind) {
    case PM_EVENT_THREAD:
        pm_traced_thread_renew(&pairing->threads, thread);
        break;
    case PM_EVENT_NAME:
        pm_traced_thread_rename(&pairing->threads, thread, event->text);
        break;
    case PM_EVENT_RESIZING:
        end_resize(pairing, thread, FALSE);
        release(pairing, event->address, &thread->resized);
        break;
    case PM_EVENT_KEEP:
        if (thread->resized.address != 0)
            *make_place(pairing, thread->resized.address) = thread->resized;
        thread->resized.address = 0;
        break;
    case PM_EVENT_MAP:
    case PM_EVENT_REMAP:
        if ((event->address & ADDRESS_MASK) != 0)
            map(pairing, event, event->kind == PM_EVENT_MAP || thread->has_unmapped);
        break;
    case PM_EVENT_UNMAP:
        thread->has_unmapped = unmap(pairing, event);
        break;
    default:
        take_heap_event(pairing, event, thread);
    }
}

const PmStack *pm_pairing_find_block(PmPairing *pairing, guint64 address, gint64 born_before)
{
    const PmBlock *block = pm_live_blocks_find(pairing->blocks, address & ADDRESS_MASK);
    return block && block->born < born_before ? site_at(pairing, block->site)->stack : NULL;
}

static void count_unfreed(const PmBlock *block, void *data)
{
    PmPairing *pairing = data;
    PmSiteHistory *history = history_at(pairing, block->site);
    pm_ages_add(&history->unfreed, (guint32)history->calls - block->call);
    count_life(pairing, block, PM_COHORT_UNFREED, FALSE);
}

static gboolean count_mapping(void *block, void *unused G_GNUC_UNUSED, void *pairing)
{
    count_unfreed(block, pairing);
    return FALSE;
}

static void count_resized(void *tid G_GNUC_UNUSED, void *thread, void *pairing)
{
    if (((const PmTracedThread *)thread)->resized.address != 0)
        count_unfreed(&((const PmTracedThread *)thread)->resized, pairing);
}

static void destroy(PmPairing *pairing)
{
    for (gsize i = 0; i < G_N_ELEMENTS(pairing->accounts); i++)
        g_hash_table_unref(pairing->accounts[i].sites);
    pm_live_blocks_destroy(pairing->blocks);
    g_tree_unref(pairing->mappings);
    g_array_unref(pairing->histories);
    pm_levels_deinit(&pairing->levels);
    pm_cohorts_destroy(pairing->cohorts);
    pm_traced_threads_deinit(&pairing->threads);
    g_hash_table_unref(pairing->certain_sites);
    g_free(pairing);
}

PmTrace *pm_pairing_finish(PmPairing *pairing, const PmTraceEvent *end)
{
    PmTrace *trace = pairing->trace;
    advance(pairing, end->time);
    trace->ended = pairing->now;
    trace->ending = end->ending;
    trace->status = end->status;
    if (!pm_trace_is_cut_short(trace) && pm_teardown_is_under_way(&pairing->teardown, pairing->now))
        trace->teardown = pairing->teardown.began;
    else
        pairing->teardown.number++;
    pm_live_blocks_visit(pairing->blocks, count_unfreed, pairing);
    g_tree_foreach(pairing->mappings, count_mapping, pairing);
    g_hash_table_foreach(pairing->threads.by_tid, count_resized, pairing);
    for (guint i = 0; i < trace->sites->len; i++) {
        pm_history_classify(history_at(pairing, i), pairing->teardown.number, trace,
                            site_at(pairing, i));
        pm_cohorts_settle(pairing->cohorts, i, candidates_of(pairing, i));
    }
    pm_levels_finish(&pairing->levels, pairing->accounts->live);
    trace->peak_bytes = pairing->accounts->peak;
    if (trace->sample_bytes == 0) {
        trace->allocated = pm_trace_amount(trace, PM_ALLOCATIONS_ALL, FALSE);
        trace->unfreed = (PmLiveSize){0, pairing->accounts->live};
        for (guint i = 0; i < trace->sites->len; i++)
            trace->unfreed.objects +=
                site_at(pairing, i)->is_mapping ? 0 : (double)history_at(pairing, i)->unfreed.count;
    }
    destroy(pairing);
    return trace;
}
