#include "base/error.h"
#include "store/clickhouse/marks.h"
#include "store/clickhouse/schema.h"
#include "store/clickhouse/sql.h"

static const char script[] = {
#include "share/schema/clickhouse-cluster.sql.inc"
};

enum { STATEMENTS_FOR_MARKS = 3, TABLES = 8 };

static gboolean run_script(PmChLink *link, guint first, guint end, GError **error)
{
    const PmChPlace *place = link->server->place;
    g_autoptr(GString) filled = g_string_new(script);
    pm_ch_fill(filled, "db", "%s", place->database);
    pm_ch_fill(filled, "cluster_name", "%s", place->cluster);
    g_auto(GStrv) statements = g_strsplit(filled->str, "\n;\n", -1);
    gboolean done = TRUE;
    PmChLink outside = pm_ch_outside(link);
    for (guint i = first; done && i < end && statements[i] && *statements[i]; i++)
        done = pm_ch_run(&outside, statements[i], error);
    return done;
}

typedef struct {
    gint64 weight, replicas;
} Shard;

static void take_shard(const PmChRow *row, void *shards)
{
    g_array_append_val(shards, ((Shard){pm_ch_integer(row, 0), pm_ch_integer(row, 1)}));
}

static gboolean list_shards(PmChLink *link, GArray *shards, GError **error)
{
    const char *name = link->server->place->cluster, *url = link->server->url;
    g_autofree char *query = g_strdup_printf(
        "SELECT [toInt64(any(shard_weight)), toInt64(count())], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS
        " FROM system.clusters WHERE cluster = '%s' GROUP BY shard_num ORDER BY shard_num",
        name);
    PmChLink outside = pm_ch_outside(link);
    gboolean has_asked = pm_ch_select(&outside, query, take_shard, shards, error);
    if (!has_asked)
        return FALSE;
    if (shards->len == 0 || shards->len > PM_CH_MOST_SHARDS)
        return pm_fail(
            error, PM_ERROR_FAILED,
            "ClickHouse at %s has no cluster %s of 1 to %d shards.\nFix: define it under "
            "remote_servers, as share/deploy/clickhouse-cluster.xml does.",
            url, name, PM_CH_MOST_SHARDS);
    for (guint i = 0; i < shards->len; i++)
        if (g_array_index(shards, Shard, i).replicas < 2 ||
            g_array_index(shards, Shard, i).weight < 1)
            return pm_fail(
                error, PM_ERROR_FAILED,
                "shard %u of the cluster %s needs a weight, and two replicas for a batch to "
                "survive the loss of one",
                i + 1, name);
    return TRUE;
}

static gboolean check_owner(PmChLink *link, GError **error)
{
    gint64 others;
    return pm_ch_count_tables(
               link,
               "name IN ('captures', 'stacks', 'frames', 'shard') AND engine != 'Distributed'",
               &others, error) &&
           (others == 0 ||
            pm_fail(error, PM_ERROR_FAILED,
                    "the database %s at %s has tables that are not a cluster's.\n" PM_CH_IMPORT_FIX,
                    link->server->place->database, link->server->url));
}

/* A Distributed table deals out the remainders of its key by weight, in the order of the shards. */
static gboolean add_marks(PmChLink *link, const GArray *shards, gint64 version, PmId store,
                          GError **error)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    gint64 slot = 0;
    for (guint i = 0; i < shards->len; slot += g_array_index(shards, Shard, i++).weight) {
        const gint64 numbers[] = {version, i + 1, shards->len, slot};
        for (gsize j = 0; j < G_N_ELEMENTS(numbers); j++)
            pm_ch_put_integer(rows, numbers[j], sizeof(guint32));
        pm_ch_put_integer(rows, store, sizeof store);
    }
    return pm_ch_insert(link, "shard (version, number, shards, slot, store)", rows, error);
}

static gboolean extend(PmChLink *link, const GArray *shards, PmId store, PmChMarks *marks,
                       GError **error)
{
    if (!run_script(link, 0, STATEMENTS_FOR_MARKS, error) ||
        !pm_ch_marks_read(link, "shard", marks, error) ||
        !pm_ch_marks_check_kept(marks, link, store, error))
        return FALSE;
    gboolean is_known = pm_ch_marks_established(marks) == shards->len;
    store = store ?: pm_ch_marks_store(marks) ?: pm_ch_random_id();
    return (is_known || add_marks(link, shards, 0, store, error)) &&
           run_script(link, STATEMENTS_FOR_MARKS, G_MAXUINT, error) &&
           pm_ch_make_durable(link, error) &&
           add_marks(link, shards, PM_CH_VERSION, store, error) &&
           pm_ch_marks_read(link, "shard", marks, error);
}

/* It asks this server alone, so that no outage of another leads to statements for the whole
 * cluster. */
gboolean pm_ch_prepare_cluster(PmChLink *link, PmId *store, GError **error)
{
    g_autoptr(GArray) shards = g_array_new(FALSE, FALSE, sizeof(Shard));
    g_auto(PmChMarks) marks = {0};
    gint64 tables;
    if (!pm_ch_pin_settings(link, error) || !list_shards(link, shards, error) ||
        !check_owner(link, error) ||
        !pm_ch_count_tables(link, "match(name, '^(captures|stacks|frames|shard)(_local)?$')",
                            &tables, error) ||
        (tables == TABLES && !pm_ch_marks_read(link, "shard_local", &marks, error)))
        return FALSE;
    gboolean done = pm_ch_marks_established(&marks) >= shards->len
                        ? pm_ch_make_durable(link, error)
                        : extend(link, shards, *store, &marks, error);
    if (done && *store == 0)
        *store = pm_ch_marks_store(&marks);
    return done;
}
