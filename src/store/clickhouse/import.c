#include "store/clickhouse/import.h"

#include "base/error.h"
#include "base/log.h"
#include "store/clickhouse/columns.h"
#include "store/clickhouse/schema.h"
#include "store/clickhouse/session.h"
#include "store/clickhouse/sql.h"

/* A capture refers to its stacks, and those to their frames. */
static const struct Table {
    const char *name, *columns[PM_CH_VERSION], *partition, *key;
    gint64 step, rows_at_once; /* a piece is whole steps of the key */
} tables[] = {
    {"frames", {PM_CH_FRAME_COLUMNS_1, PM_CH_FRAME_COLUMNS}, "week", "id", 1L << 52, 100000},
    {"stacks", {PM_CH_STACK_COLUMNS, PM_CH_STACK_COLUMNS}, "week", "id", 1L << 52, 100000},
    {"captures",
     {PM_CH_CAPTURE_COLUMNS_1, PM_CH_CAPTURE_COLUMNS},
     "day",
     "time_us",
     G_USEC_PER_SEC,
     10000},
};

typedef struct {
    gint64 partition, first, last, rows;
} Piece;

typedef struct {
    const struct Table *table;
    GArray *pieces;
} Plan;

static void take_step(const PmChRow *row, void *data)
{
    const Plan *plan = data;
    Piece step = {pm_ch_integer(row, 0), pm_ch_integer(row, 1), pm_ch_integer(row, 2),
                  pm_ch_integer(row, 3)};
    Piece *last =
        plan->pieces->len > 0 ? &g_array_index(plan->pieces, Piece, plan->pieces->len - 1) : NULL;
    if (last && last->partition == step.partition &&
        last->rows + step.rows <= plan->table->rows_at_once)
        *last = (Piece){last->partition, last->first, step.last, last->rows + step.rows};
    else
        g_array_append_val(plan->pieces, step);
}

static gboolean copy_table(PmChLink *from, gint64 version, const struct Table *table,
                           PmChSession *to, GError **error)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autoptr(GString) steps = g_string_new(
        "SELECT [toInt64({partition}), min({key}), max({key}), toInt64(count())], " PM_CH_NO_REALS
        ", " PM_CH_NO_TEXTS " FROM {table} GROUP BY {partition}, intDiv({key}, {step}) ORDER BY "
        "{partition}, min({key})");
    pm_ch_fill(steps, "partition", "%s", table->partition);
    pm_ch_fill(steps, "key", "%s", table->key);
    pm_ch_fill(steps, "table", "%s", table->name);
    pm_ch_fill(steps, "step", "toInt64(%ld)", table->step);
    if (!pm_ch_select(from, steps->str, take_step, &(Plan){table, pieces}, error))
        return FALSE;
    const char *columns = table->columns[version - 1];
    g_autofree char *into = g_strdup_printf("%s (%s)", table->name, columns);
    gint64 copied = 0;
    for (const Piece *piece = (const Piece *)pieces->data;
         piece < (const Piece *)pieces->data + pieces->len; piece++) {
        g_autofree char *query = g_strdup_printf(
            "SELECT %s FROM %s WHERE %s = %ld AND %s >= %ld AND %s <= %ld", columns, table->name,
            table->partition, piece->partition, table->key, piece->first, table->key, piece->last);
        g_autoptr(GString) rows = pm_ch_fetch(from, query, error);
        if (!rows || !pm_ch_session_insert(to, into, rows, error))
            return FALSE;
        copied += piece->rows;
    }
    pm_log("copied %ld %s from %s", copied, table->name, from->server->url);
    return TRUE;
}

static gboolean check_source(PmChServer *server, guint count, gboolean *is_given, gint64 *version,
                             GError **error)
{
    g_auto(PmChLink) link = pm_ch_connect(server, PM_CH_READ_LIMIT);
    PmChMark mark;
    if (!pm_ch_pin_settings(&link, error) || !pm_ch_read_last_mark(&link, &mark, error))
        return FALSE;
    *version = MAX(mark.version, 1);
    if (mark.shards != count || mark.number < 1 || mark.number > count || is_given[mark.number - 1])
        return pm_fail(
            error, PM_ERROR_USAGE,
            "%s is shard %ld of %ld, so --clickhouse-import must name each of those once",
            server->url, mark.number, mark.shards);
    return is_given[mark.number - 1] = TRUE;
}

gboolean pm_ch_import(PmBackend *backend, char **urls, const char *database, GError **error)
{
    g_auto(PmChSession) to = pm_ch_session_open(backend, PM_CH_READ_LIMIT);
    const PmChPlace place = {database, NULL, to.store->place.access};
    guint count = g_strv_length(urls);
    g_autofree PmChServer *servers = g_new(PmChServer, count);
    g_autofree gboolean *is_given = g_new0(gboolean, count);
    g_autofree gint64 *versions = g_new(gint64, count);
    for (guint i = 0; i < count; i++) {
        servers[i] = (PmChServer){&place, urls[i]};
        if (!check_source(&servers[i], count, is_given, &versions[i], error))
            return FALSE;
    }
    for (guint i = 0; i < count; i++) {
        g_auto(PmChLink) from = pm_ch_connect(&servers[i], PM_CH_READ_LIMIT);
        for (gsize table = 0; table < G_N_ELEMENTS(tables); table++)
            if (!copy_table(&from, versions[i], &tables[table], &to, error))
                return FALSE;
    }
    return TRUE;
}
