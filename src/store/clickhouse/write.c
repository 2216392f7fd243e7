/*
 * ClickHouse has no transactions, so the order keeps the store whole: frames, then the stacks that
 * use them, then captures. Looking for what is there already only saves space and counts repeats.
 * If two collectors store the same row at once, queries still see it once.
 */
#include "base/error.h"
#include "base/text.h"
#include "store/clickhouse/capture.h"
#include "store/clickhouse/columns.h"
#include "store/clickhouse/known_ids.h"
#include "store/clickhouse/marks.h"
#include "store/clickhouse/read.h"
#include "store/clickhouse/session.h"
#include "store/clickhouse/sql.h"

#define WRITE_LIMIT (30 * PM_SECOND)

/* Each day is an insert and a partition of its own. */
enum { MAX_DAYS = 100 };

typedef struct {
    const PmCapture *capture;
    PmIntake *intake;
    gboolean is_there, is_done;
} Item;

/* On a cluster, a row that a query finds may be that of a failed insert, and on one replica alone.
 */
static gboolean trusts_what_it_finds(const PmChSession *session)
{
    return !session->store->place.cluster;
}

static gint64 day_of(const PmCapture *capture)
{
    return capture->time_us / PM_CH_DAY_US;
}

static int compare_keys(const void *left, const void *right)
{
    const PmCapture *a = ((const Item *)left)->capture, *b = ((const Item *)right)->capture;
    return a->time_us != b->time_us ? PM_COMPARE(a->time_us, b->time_us)
                                    : PM_COMPARE(a->origin->id, b->origin->id);
}

typedef struct {
    Item *items; /* by their keys */
    guint count;
} Day;

static void mark_stored(const PmChRow *row, void *data)
{
    const Day *day = data;
    PmCapture capture = {&(PmOrigin){pm_ch_integer(row, 1)}, pm_ch_integer(row, 0)};
    Item *item = bsearch(&(Item){&capture}, day->items, day->count, sizeof *item, compare_keys);
    /* Only the first of equal ones is ever stored. */
    while (item && item > day->items && compare_keys(item - 1, item) == 0)
        item--;
    if (item)
        item->is_there = TRUE;
}

static gboolean find_repeats(PmChSession *session, Day *day, GError **error)
{
    g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < day->count; i++) {
        g_hash_table_add(times, GSIZE_TO_POINTER(day->items[i].capture->time_us));
        day->items[i].is_there = i > 0 && compare_keys(&day->items[i - 1], &day->items[i]) == 0;
    }
    g_autoptr(GString) query =
        g_string_new("SELECT [time_us, process], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
                     " FROM captures WHERE {selected} AND time_us IN (SELECT arrayJoin({times}))");
    PmTimeRange range = {day->items->capture->time_us,
                         day->items[day->count - 1].capture->time_us + 1};
    pm_ch_fill_selection(query, range, NULL, NULL);
    pm_ch_fill_ids(query, "times", times);
    return pm_ch_session_ask(session, query->str, mark_stored, day, error);
}

static void forget_id(const PmChRow *row, void *ids)
{
    g_hash_table_remove(ids, GSIZE_TO_POINTER(pm_ch_integer(row, 0)));
}

/* `items` holds stacks or frames by their IDs. */
static gboolean keep_missing(PmChSession *session, const char *table, gint64 week,
                             GHashTable *items, GError **error)
{
    if (g_hash_table_size(items) == 0 || !trusts_what_it_finds(session))
        return TRUE;
    g_autoptr(GString) query = g_string_new(NULL);
    g_string_printf(query,
                    "SELECT [id], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
                    " FROM %s WHERE week = %ld AND id IN (SELECT arrayJoin({ids}))",
                    table, week);
    pm_ch_fill_ids(query, "ids", items);
    return pm_ch_session_ask(session, query->str, forget_id, items, error);
}

static gboolean add_frames(PmChSession *session, gint64 week, GHashTable *frames, GError **error)
{
    pm_ch_known_sift(session->store->known->frames, frames);
    if (!keep_missing(session, "frames", week, frames, error))
        return FALSE;
    g_autoptr(GString) rows = g_string_new(NULL);
    g_autoptr(GList) missing = g_hash_table_get_values(frames);
    for (const GList *at = missing; at; at = at->next) {
        const PmFrame *frame = at->data;
        pm_ch_put_integer(rows, week, sizeof(guint32));
        pm_ch_put_integer(rows, pm_frame_id(frame), sizeof(PmId));
        pm_ch_put_text(rows, frame->function);
        pm_ch_put_text(rows, frame->file);
        pm_ch_put_text(rows, frame->module);
        pm_ch_put_integer(rows, frame->line, sizeof(guint32));
        pm_ch_put_integer(rows, frame->flags, 1);
        pm_ch_put_text(rows, frame->build_id);
        pm_ch_put_integer(rows, (gint64)frame->address, sizeof(gint64));
        pm_ch_put_text(rows, frame->runtime);
    }
    return pm_ch_session_insert(session, "frames (" PM_CH_FRAME_COLUMNS ")", rows, error);
}

static gboolean add_stacks(PmChSession *session, gint64 week, GHashTable *stacks, GError **error)
{
    pm_ch_known_sift(session->store->known->stacks, stacks);
    if (!keep_missing(session, "stacks", week, stacks, error))
        return FALSE;
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) rows = g_string_new(NULL);
    g_autoptr(GList) missing = g_hash_table_get_values(stacks);
    for (const GList *at = missing; at; at = at->next) {
        const PmStack *stack = at->data;
        pm_ch_put_integer(rows, week, sizeof(guint32));
        pm_ch_put_integer(rows, pm_stack_id(stack), sizeof(PmId));
        pm_ch_put_integer(rows, stack->complete, 1);
        pm_ch_put_length(rows, stack->depth);
        for (guint i = 0; i < stack->depth; i++) {
            PmId id = pm_frame_id(stack->frames[i]);
            pm_ch_put_integer(rows, id, sizeof id);
            g_hash_table_insert(frames, GSIZE_TO_POINTER(id), (void *)stack->frames[i]);
        }
    }
    return add_frames(session, week, frames, error) &&
           pm_ch_session_insert(session, "stacks (" PM_CH_STACK_COLUMNS ")", rows, error);
}

/* An insert cannot bring the store's marks back, so behind a balancer it may have gone to another
 * store. */
static gboolean check_arrived(PmChSession *session, const PmCapture *capture, GError **error)
{
    gint64 found = 0;
    return pm_ch_find_capture(session, capture->time_us, capture->origin->id, &found, error) &&
           (found > 0 || pm_ch_marks_fail_as_other(&session->link, error));
}

static gboolean add_day(PmChSession *session, Day *day, GError **error)
{
    PmChKnown *known = session->store->known;
    gint64 week = day_of(day->items->capture) / PM_CH_WEEK_DAYS;
    if (!find_repeats(session, day, error) || !pm_ch_known_verify(known, session, week, error))
        return FALSE;
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) rows = g_string_new(NULL);
    const PmCapture *last = NULL;
    for (guint i = 0; i < day->count; i++) {
        if (day->items[i].is_there && trusts_what_it_finds(session))
            continue;
        pm_ch_put_capture(rows, last = day->items[i].capture, stacks);
        known->last_time_us = last->time_us;
        known->last_process = last->origin->id;
    }
    if (!add_stacks(session, week, stacks, error) ||
        !pm_ch_session_insert(session, "captures (" PM_CH_CAPTURE_COLUMNS ")", rows, error) ||
        (last && !session->store->place.cluster && !check_arrived(session, last, error)))
        return FALSE;
    for (guint i = 0; i < day->count; i++)
        day->items[i].is_done = TRUE;
    return TRUE;
}

static gboolean add_all(PmBackend *backend, GArray *all, GError **error)
{
    g_auto(PmChSession) session = pm_ch_session_open(backend, WRITE_LIMIT);
    g_array_sort(all, compare_keys);
    Item *items = (Item *)all->data;
    for (guint first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && day_of(items[end].capture) == day_of(items[first].capture))
            end++;
        if (!add_day(&session, &(Day){items + first, end - first}, error)) {
            pm_ch_known_forget(session.store->known);
            return FALSE;
        }
    }
    return TRUE;
}

static void list_items(PmIntake *intake, GArray *items)
{
    g_autoptr(GHashTable) days = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < intake->captures->len; i++)
        g_hash_table_add(days, GSIZE_TO_POINTER(day_of(intake->captures->pdata[i])));
    if (g_hash_table_size(days) > MAX_DAYS)
        pm_fail(&intake->failure, PM_ERROR_LIMIT,
                "a batch has captures of more days than the limit of %d", MAX_DAYS);
    for (guint i = 0; !intake->failure && i < intake->captures->len; i++)
        g_array_append_val(items, ((Item){intake->captures->pdata[i], intake}));
}

void pm_ch_add(PmBackend *backend, const GPtrArray *intakes)
{
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Item));
    for (guint i = 0; i < intakes->len; i++)
        list_items(intakes->pdata[i], items);
    g_autoptr(GError) failure = NULL;
    add_all(backend, items, &failure);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        item->intake->added += !item->is_there;
        if (!item->is_done && !item->intake->failure)
            pm_fail(&item->intake->failure, PM_ERROR_UNAVAILABLE, "%s", failure->message);
    }
}
