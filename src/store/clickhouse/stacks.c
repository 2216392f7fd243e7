#include "store/clickhouse/stacks.h"

#include "protocol/checks.h"
#include "store/clickhouse/sql.h"

enum { STACK_ID, STACK_COMPLETE, STACK_FRAMES };

typedef struct {
    PmPool *pool;
    GHashTable *frames, *stacks;
    GPtrArray *path;
    guint found;
} Loader;

static void note_frames(const PmChRow *row, void *ids)
{
    for (guint i = STACK_FRAMES; i < row->integers->len; i++)
        g_hash_table_add(ids, GSIZE_TO_POINTER(pm_ch_integer(row, i)));
}

static void take_frame(const PmChRow *row, void *data)
{
    Loader *loader = data;
    PmFrame frame = {pm_ch_text(row, 0),
                     pm_unless_empty(pm_ch_text(row, 1)),
                     pm_unless_empty(pm_ch_text(row, 2)),
                     (int)pm_ch_integer(row, 1),
                     (guint)pm_ch_integer(row, 2),
                     pm_check_build_id(pm_ch_text(row, 3), NULL) ? pm_ch_text(row, 3) : NULL,
                     (guint64)pm_ch_integer(row, 3),
                     pm_unless_empty(pm_ch_text(row, 4))};
    g_hash_table_insert(loader->frames, GSIZE_TO_POINTER(pm_ch_integer(row, 0)),
                        (void *)pm_pool_frame(loader->pool, &frame));
}

static void take_stack(const PmChRow *row, void *data)
{
    Loader *loader = data;
    g_ptr_array_set_size(loader->path, 0);
    for (guint i = STACK_FRAMES; i < row->integers->len; i++) {
        void *frame = g_hash_table_lookup(loader->frames, GSIZE_TO_POINTER(pm_ch_integer(row, i)));
        if (!frame)
            return;
        g_ptr_array_add(loader->path, frame);
    }
    const PmStack *stack =
        pm_pool_stack(loader->pool, loader->path, pm_ch_integer(row, STACK_COMPLETE) != 0);
    loader->found += g_hash_table_insert(
        loader->stacks, GSIZE_TO_POINTER(pm_ch_integer(row, STACK_ID)), (void *)stack);
}

static GString *query_of(const char *select, GHashTable *ids, PmTimeRange range)
{
    const gint64 week_us = PM_CH_WEEK_DAYS * PM_CH_DAY_US;
    GString *query = g_string_new(select);
    g_string_append_printf(
        query,
        " WHERE week >= %ld AND week <= %ld AND id IN (SELECT arrayJoin({ids})) LIMIT 1 BY id",
        range.since_us / week_us, range.until_us / week_us);
    pm_ch_fill_ids(query, "ids", ids);
    return query;
}

gboolean pm_ch_load_stacks(PmChSession *session, GHashTable *ids, PmTimeRange range, PmPool *pool,
                           GHashTable *stacks, GError **error)
{
    if (g_hash_table_size(ids) == 0)
        return TRUE;
    g_autoptr(GString) of_stacks =
        query_of("SELECT arrayConcat([id, toInt64(complete)], frames), " PM_CH_NO_REALS
                 ", " PM_CH_NO_TEXTS " FROM stacks",
                 ids, range);
    g_autoptr(GString) answer = pm_ch_session_fetch(session, of_stacks->str, error);
    g_autoptr(GHashTable) frame_ids = g_hash_table_new(NULL, NULL);
    if (!answer || !pm_ch_session_take(session, answer, note_frames, frame_ids, error))
        return FALSE;
    g_autoptr(GString) of_frames =
        query_of("SELECT [id, toInt64(line), toInt64(flags), address], " PM_CH_NO_REALS
                 ", [function, file, module, build_id, runtime] FROM frames",
                 frame_ids, range);
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    Loader loader = {pool, frames, stacks, path};
    return pm_ch_session_ask(session, of_frames->str, take_frame, &loader, error) &&
           pm_ch_session_take(session, answer, take_stack, &loader, error) &&
           (loader.found == g_hash_table_size(ids) ||
            pm_ch_fail(&session->link, error,
                       "a stack or a frame is missing that a capture refers to"));
}
