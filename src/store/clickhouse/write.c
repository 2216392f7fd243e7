/*
 * ClickHouse has no transactions, so the order keeps the store whole: frames, then the stacks that
 * use them, then captures. Looking for what is there already only saves space and counts repeats.
 * If two collectors store the same row at once, queries still see it once.
 */
#include "base/error.h"
#include "base/text.h"
#include "store/clickhouse/capture.h"
#include "store/clickhouse/known_ids.h"
#include "store/clickhouse/read.h"
#include "store/clickhouse/schema.h"
#include "store/clickhouse/sql.h"

#define WRITE_LIMIT (30 * PM_SECOND)

/* Each day is an insert and a partition of its own. */
enum { MAX_DAYS = 100 };

typedef struct {
    const PmCapture *capture;
    PmIntake *intake;
    gboolean is_there, is_done;
} Item;

typedef struct {
    PmChShard *shard;
    GArray *items; /* Item */
    GError *failure;
} Share;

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

static gboolean find_repeats(const PmChLink *link, Day *day, GError **error)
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
    return pm_ch_select(link, query->str, mark_stored, day, error);
}

static void forget_id(const PmChRow *row, void *ids)
{
    g_hash_table_remove(ids, GSIZE_TO_POINTER(pm_ch_integer(row, 0)));
}

/* `items` holds stacks or frames by their IDs. */
static gboolean keep_missing(const PmChLink *link, const char *table, gint64 week,
                             GHashTable *items, GError **error)
{
    if (g_hash_table_size(items) == 0)
        return TRUE;
    g_autoptr(GString) query = g_string_new(NULL);
    g_string_printf(query,
                    "SELECT [id], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
                    " FROM %s WHERE week = %ld AND id IN (SELECT arrayJoin({ids}))",
                    table, week);
    pm_ch_fill_ids(query, "ids", items);
    return pm_ch_select(link, query->str, forget_id, items, error);
}

static gboolean add_frames(const PmChLink *link, gint64 week, GHashTable *frames, GError **error)
{
    pm_ch_known_sift(link->shard->known->frames, frames);
    if (!keep_missing(link, "frames", week, frames, error))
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
    return pm_ch_insert(link, "frames", rows, error);
}

static gboolean add_stacks(const PmChLink *link, gint64 week, GHashTable *stacks, GError **error)
{
    pm_ch_known_sift(link->shard->known->stacks, stacks);
    if (!keep_missing(link, "stacks", week, stacks, error))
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
    return add_frames(link, week, frames, error) && pm_ch_insert(link, "stacks", rows, error);
}

static gboolean add_day(const PmChLink *link, Day *day, GError **error)
{
    PmChKnown *known = link->shard->known;
    gint64 week = day_of(day->items->capture) / PM_CH_WEEK_DAYS;
    if (!find_repeats(link, day, error) || !pm_ch_known_verify(known, link, week, error))
        return FALSE;
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < day->count; i++) {
        const PmCapture *capture = day->items[i].capture;
        if (day->items[i].is_there)
            continue;
        pm_ch_put_capture(rows, capture, stacks);
        known->last_time_us = capture->time_us;
        known->last_process = capture->origin->id;
    }
    if (!add_stacks(link, week, stacks, error) || !pm_ch_insert(link, "captures", rows, error))
        return FALSE;
    for (guint i = 0; i < day->count; i++)
        day->items[i].is_done = TRUE;
    return TRUE;
}

static gboolean add_share(guint index, void *shares, GError **error G_GNUC_UNUSED)
{
    Share *share = (Share *)shares + index;
    if (share->items->len == 0)
        return TRUE;
    g_auto(PmChLink) link = pm_ch_connect(share->shard, WRITE_LIMIT);
    g_array_sort(share->items, compare_keys);
    Item *items = (Item *)share->items->data;
    gboolean works = pm_ch_prepare(&link, &share->failure);
    for (guint first = 0, end = 0; works && first < share->items->len; first = end) {
        while (end < share->items->len &&
               day_of(items[end].capture) == day_of(items[first].capture))
            end++;
        works = add_day(&link, &(Day){items + first, end - first}, &share->failure);
    }
    if (!works)
        pm_ch_known_forget(share->shard->known);
    return TRUE;
}

static void deal(PmIntake *intake, Share *shares, guint count)
{
    g_autoptr(GHashTable) days = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < intake->captures->len; i++)
        g_hash_table_add(days, GSIZE_TO_POINTER(day_of(intake->captures->pdata[i])));
    if (g_hash_table_size(days) > MAX_DAYS)
        pm_fail(&intake->failure, PM_ERROR_LIMIT,
                "a batch has captures of more days than the limit of %d", MAX_DAYS);
    for (guint i = 0; !intake->failure && i < intake->captures->len; i++) {
        const PmCapture *capture = intake->captures->pdata[i];
        /* The low bits choose a host's group in an aggregate. */
        guint64 bits = (guint64)pm_origin_label_id(capture->origin, "host") >> 32;
        g_array_append_val(shares[bits % count].items, ((Item){capture, intake}));
    }
}

void pm_ch_add(PmBackend *backend, const GPtrArray *intakes)
{
    PmChShard *shards = pm_ch_shards(backend);
    guint count = shards->count;
    g_autofree Share *shares = g_new(Share, count);
    for (guint i = 0; i < count; i++)
        shares[i] = (Share){&shards[i], g_array_new(FALSE, FALSE, sizeof(Item))};
    for (guint i = 0; i < intakes->len; i++)
        deal(intakes->pdata[i], shares, count);
    pm_ch_in_parallel(count, add_share, shares, NULL);
    for (guint i = 0; i < count; i++) {
        g_autoptr(GArray) items = shares[i].items;
        g_autoptr(GError) failure = shares[i].failure;
        for (const Item *item = (Item *)items->data; item < (Item *)items->data + items->len;
             item++) {
            item->intake->added += !item->is_there;
            if (!item->is_done && !item->intake->failure)
                pm_fail(&item->intake->failure, PM_ERROR_UNAVAILABLE, "%s", failure->message);
        }
    }
}
