#include "store/clickhouse/retention.h"

#include "store/clickhouse/session.h"
#include "store/clickhouse/sql.h"

#define TIME_LIMIT (30 * PM_SECOND)

static void take_partition(const PmChRow *row, void *partitions)
{
    g_array_append_val(partitions, (gint64){pm_ch_integer(row, 0)});
}

/*
 * An old server lets no query drop more than max_partition_size_to_drop, but it deletes any rows.
 * A replicated table keeps those of its last insert, which are few enough for the next pass to
 * drop.
 */
static gboolean drop(PmChSession *session, const char *table, const char *key, gint64 partition,
                     GError **error)
{
    g_autofree char *whole = g_strdup_printf("DROP PARTITION %ld", partition);
    g_autofree char *by_rows = g_strdup_printf("DELETE WHERE %s = %ld", key, partition);
    g_autoptr(GError) problem = NULL;
    if (pm_ch_session_alter(session, table, whole, &problem))
        return TRUE;
    if (session->link.code == PM_CH_TOO_LARGE_TO_DROP)
        return pm_ch_session_alter(session, table, by_rows, error);
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

static gboolean drop_before(PmChSession *session, const char *table, const char *key,
                            gint64 first_kept, GError **error)
{
    g_autoptr(GArray) partitions = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autofree char *query =
        g_strdup_printf("SELECT [toInt64(%s)], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
                        " FROM %s WHERE %s < %ld GROUP BY %s",
                        key, table, key, MAX(first_kept, 0), key);
    gboolean done = pm_ch_session_ask(session, query, take_partition, partitions, error);
    for (guint i = 0; done && i < partitions->len; i++)
        done = drop(session, table, key, g_array_index(partitions, gint64, i), error);
    return done;
}

gboolean pm_ch_prune(PmBackend *backend, gint64 retention, gint64 now_us, GError **error)
{
    g_auto(PmChSession) session = pm_ch_session_open(backend, TIME_LIMIT);
    /* Stacks stay a day longer, for the queries that are under way. */
    gint64 day = (now_us - pm_microseconds(retention)) / PM_CH_DAY_US,
           week = (day - 1) / PM_CH_WEEK_DAYS;
    return drop_before(&session, "captures", "day", day, error) &&
           drop_before(&session, "stacks", "week", week, error) &&
           drop_before(&session, "frames", "week", week, error);
}
