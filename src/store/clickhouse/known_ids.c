#include "store/clickhouse/known_ids.h"

#include "store/clickhouse/sql.h"

/* Each takes up to 24 bytes. */
enum { MAX_KNOWN = 600000 };

PmChKnown *pm_ch_known_create(void)
{
    PmChKnown *known = g_new(PmChKnown, 1);
    *known = (PmChKnown){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return known;
}

void pm_ch_known_destroy(PmChKnown *known)
{
    g_hash_table_unref(known->stacks);
    g_hash_table_unref(known->frames);
    g_free(known);
}

void pm_ch_known_forget(PmChKnown *known)
{
    g_hash_table_remove_all(known->stacks);
    g_hash_table_remove_all(known->frames);
}

gboolean pm_ch_find_capture(PmChSession *session, gint64 time_us, PmId process, gint64 *found,
                            GError **error)
{
    g_autofree char *query = g_strdup_printf(
        "SELECT [toInt64(1)], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
        " FROM captures WHERE day = %ld AND time_us = %ld AND process = toInt64('%ld')",
        time_us / PM_CH_DAY_US, time_us, process);
    return pm_ch_session_ask(session, query, pm_ch_add_first, found, error);
}

gboolean pm_ch_known_verify(PmChKnown *known, PmChSession *session, gint64 week, GError **error)
{
    guint count = g_hash_table_size(known->stacks) + g_hash_table_size(known->frames);
    gint64 found = 0;
    if (count > 0 && count <= MAX_KNOWN &&
        known->last_time_us / PM_CH_DAY_US / PM_CH_WEEK_DAYS == week &&
        !pm_ch_find_capture(session, known->last_time_us, known->last_process, &found, error))
        return FALSE;
    if (found == 0)
        pm_ch_known_forget(known);
    return TRUE;
}

static gboolean was_in(void *id, void *item G_GNUC_UNUSED, void *set)
{
    return !g_hash_table_add(set, id);
}

void pm_ch_known_sift(GHashTable *set, GHashTable *items)
{
    g_hash_table_foreach_remove(items, was_in, set);
}
