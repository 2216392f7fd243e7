#include "store/clickhouse/marks.h"

#include "base/error.h"
#include "store/clickhouse/sql.h"

void pm_ch_marks_deinit(PmChMarks *marks)
{
    g_clear_pointer(&marks->all, g_array_unref);
}

PmId pm_ch_random_id(void)
{
    return (PmId)((guint64)g_random_int() << 31 ^ g_random_int()) | 1;
}

char *pm_ch_marks_query(const PmChPlace *place, const char *table, gint64 tag)
{
    g_autofree char *count =
        place->cluster
            ? g_strdup_printf("toInt64(uniqExact(shard_num))], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
                              " FROM system.clusters WHERE cluster = '%s'",
                              place->cluster)
            : g_strdup("toInt64(1)], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS);
    return g_strdup_printf("SELECT [toInt64(%ld), toInt64(version), toInt64(number), "
                           "toInt64(shards), store], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
                           " FROM %s\nUNION ALL SELECT [toInt64(%ld), %s",
                           tag, table, tag, count);
}

void pm_ch_marks_take(const PmChRow *row, void *data)
{
    enum { TAG, SCHEMA, NUMBER, SHARDS, STORE };
    PmChMarks *marks = data;
    if (pm_ch_integer(row, TAG) != marks->tag)
        return;
    if (row->integers->len <= STORE) {
        marks->configured = pm_ch_integer(row, 1);
        return;
    }
    if (!marks->all)
        marks->all = g_array_new(FALSE, FALSE, sizeof(PmChMark));
    g_array_append_val(marks->all,
                       ((PmChMark){pm_ch_integer(row, SCHEMA), pm_ch_integer(row, NUMBER),
                                   pm_ch_integer(row, SHARDS), pm_ch_integer(row, STORE)}));
}

gboolean pm_ch_marks_read(PmChLink *link, const char *table, PmChMarks *marks, GError **error)
{
    pm_ch_marks_deinit(marks);
    marks->tag = 1;
    g_autofree char *query = pm_ch_marks_query(link->server->place, table, marks->tag);
    return pm_ch_select(link, query, pm_ch_marks_take, marks, error);
}

typedef struct {
    gint64 version, shards;
    gint64 established; /* the shards, by marks that have a version */
    PmId store;
} Highest;

static Highest highest(const PmChMarks *marks)
{
    Highest most = {0};
    for (guint i = 0; marks->all && i < marks->all->len; i++) {
        const PmChMark *mark = &g_array_index(marks->all, PmChMark, i);
        most = (Highest){MAX(most.version, mark->version), MAX(most.shards, mark->shards),
                         MAX(most.established, mark->version > 0 ? mark->shards : 0),
                         MAX(most.store, mark->store)};
    }
    return most;
}

gint64 pm_ch_marks_established(const PmChMarks *marks)
{
    return highest(marks).established;
}

PmId pm_ch_marks_store(const PmChMarks *marks)
{
    return highest(marks).store;
}

gboolean pm_ch_marks_fail_as_other(const PmChLink *link, GError **error)
{
    return pm_ch_fail(
        link, error,
        "this is not the store that the collector began with: the server has been emptied, "
        "or another answers there, as behind a balancer.\nFix: bring the store back, or "
        "restart the collector to begin a new one. Several servers need --clickhouse-cluster.");
}

gboolean pm_ch_marks_fail_as_newer(const PmChLink *link, gint64 version, GError **error)
{
    return pm_fail(error, PM_ERROR_FAILED,
                   "the database %s at %s has version %ld, from a newer pmprof; upgrade this one",
                   link->server->place->database, link->server->url, version);
}

gboolean pm_ch_marks_check_kept(const PmChMarks *marks, const PmChLink *link, PmId store,
                                GError **error)
{
    Highest most = highest(marks);
    gboolean is_there[PM_CH_MOST_SHARDS + 1] = {0}, is_same = store == 0;
    for (guint i = 0; marks->all && i < marks->all->len; i++) {
        const PmChMark *mark = &g_array_index(marks->all, PmChMark, i);
        is_same |= mark->store == store;
        if (mark->shards == most.established && mark->number <= PM_CH_MOST_SHARDS)
            is_there[MAX(mark->number, 0)] = TRUE;
    }
    if (!is_same)
        return pm_ch_marks_fail_as_other(link, error);
    if (most.version > PM_CH_VERSION)
        return pm_ch_marks_fail_as_newer(link, most.version, error);
    if (most.shards > marks->configured)
        return pm_ch_fail(
            link, error,
            "the store has %ld shards, and this server knows of %ld.\nFix: give every server "
            "the same remote_servers.",
            most.shards, marks->configured);
    for (gint64 number = 1; number <= MIN(most.established, PM_CH_MOST_SHARDS); number++)
        if (!is_there[number])
            return pm_ch_fail(
                link, error,
                "shard %ld of %ld has been emptied or replaced, so no answer would be whole.\n"
                "Fix: restore it. To go on without its captures, empty shard_local on every "
                "shard, and restart the collectors.",
                number, most.established);
    return TRUE;
}

gboolean pm_ch_marks_check(const PmChMarks *marks, const PmChLink *link, PmId store, GError **error)
{
    return pm_ch_marks_check_kept(marks, link, store, error) &&
           (pm_ch_marks_established(marks) == marks->configured ||
            pm_ch_fail(link, error, "a new shard is being taken in"));
}
