#include "store/clickhouse/schema.h"

#include "base/error.h"
#include "store/clickhouse/sql.h"

static const char schema_1[] = {
#include "share/schema/clickhouse-1.sql.inc"
};

static const char schema_2[] = {
#include "share/schema/clickhouse-2.sql.inc"
};

/* Script N turns version N - 1 into version N. A released script never changes. */
static const char *const migrations[] = {schema_1, schema_2};

/* A row is added after each migration. */
static const char create_shard[] =
    "CREATE TABLE IF NOT EXISTS shard (version UInt32, number UInt32,"
    " shards UInt32) ENGINE = MergeTree ORDER BY version";

static gboolean count(const PmChLink *link, const char *rows, gint64 *number, GError **error)
{
    g_autofree char *query = g_strconcat(
        "SELECT [toInt64(count())], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS " FROM ", rows, NULL);
    *number = 0;
    return pm_ch_select(link, query, pm_ch_add_first, number, error);
}

/* The user may have no right to create it, and no need. */
static gboolean create_database(PmChLink *link, GError **error)
{
    const char *name = link->shard->database;
    g_autofree char *rows = g_strdup_printf("system.databases WHERE name = '%s'", name);
    g_autofree char *create = g_strdup_printf("CREATE DATABASE IF NOT EXISTS `%s`", name);
    gint64 found;
    link->is_outside = TRUE;
    gboolean exists = count(link, rows, &found, error) && (found || pm_ch_run(link, create, error));
    link->is_outside = FALSE;
    return exists;
}

/* Or another program's table of the same name would be written to, and pruned. */
static gboolean check_owner(const PmChLink *link, GError **error)
{
    gint64 tables, marks;
    if (!count(link,
               "system.tables WHERE database = currentDatabase()"
               " AND name IN ('captures', 'stacks', 'frames')",
               &tables, error) ||
        !count(link, "system.tables WHERE database = currentDatabase() AND name = 'shard'", &marks,
               error))
        return FALSE;
    if (tables > 0 && marks == 0)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the database %s at %s is not a pmprof store.\n"
                       "Fix: name another with --clickhouse-database.",
                       link->shard->database, link->shard->url);
    return marks > 0 || pm_ch_run(link, create_shard, error);
}

typedef struct {
    const PmChShard *shard;
    gint64 version, other_number, other_count;
} Record;

static void take_record(const PmChRow *row, void *data)
{
    Record *record = data;
    record->version = MAX(record->version, pm_ch_integer(row, 0));
    if (pm_ch_integer(row, 1) != record->shard->number ||
        pm_ch_integer(row, 2) != record->shard->count) {
        record->other_number = pm_ch_integer(row, 1);
        record->other_count = pm_ch_integer(row, 2);
    }
}

static gboolean read_version(const PmChLink *link, gint64 *version, GError **error)
{
    const PmChShard *shard = link->shard;
    Record record = {shard};
    if (!pm_ch_select(link,
                      "SELECT [toInt64(version), toInt64(number), toInt64(shards)], " PM_CH_NO_REALS
                      ", " PM_CH_NO_TEXTS " FROM shard",
                      take_record, &record, error))
        return FALSE;
    *version = record.version;
    if (record.version > (gint64)G_N_ELEMENTS(migrations))
        return pm_fail(
            error, PM_ERROR_FAILED,
            "the database %s at %s has version %ld, from a newer pmprof; upgrade this one",
            shard->database, shard->url, record.version);
    return record.other_count == 0 ||
           pm_fail(error, PM_ERROR_FAILED,
                   "the database %s at %s is shard %ld of %ld, but was given as %u of %u.\n"
                   "Fix: give every collector the same --clickhouse URLs, in the same order.",
                   shard->database, shard->url, record.other_number, record.other_count,
                   shard->number, shard->count);
}

/* Old servers have no way to promise that an insert is on disk. */
static gboolean make_durable(const PmChLink *link, GError **error)
{
    gint64 can;
    if (!count(link, "system.merge_tree_settings WHERE name = 'fsync_after_insert'", &can, error))
        return FALSE;
    for (const char *const *table = (const char *[]){"captures", "stacks", "frames", NULL};
         can && *table; table++) {
        g_autofree char *alter = g_strdup_printf(
            "ALTER TABLE %s MODIFY SETTING fsync_after_insert = 1, fsync_part_directory = 1,"
            " min_rows_to_fsync_after_merge = 1",
            *table);
        if (!pm_ch_run(link, alter, error))
            return FALSE;
    }
    return TRUE;
}

/* Another collector may have added the columns, or this one before it was cut off. */
static gboolean run_once(const PmChLink *link, const char *statement, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (pm_ch_run(link, statement, &problem))
        return TRUE;
    g_autoptr(GRegex) addition = g_regex_new("^ALTER TABLE (\\w+).*ADD COLUMN (\\w+)",
                                             G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *rows =
        g_regex_match(addition, statement, 0, &match)
            ? g_match_info_expand_references(match,
                                             "system.columns WHERE database = currentDatabase() "
                                             "AND table = '\\1' AND name = '\\2'",
                                             NULL)
            : NULL;
    gint64 found;
    if (rows && count(link, rows, &found, NULL) && found > 0)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

static gboolean migrate(const PmChLink *link, gint64 to_version, GError **error)
{
    g_auto(GStrv) statements = g_strsplit(migrations[to_version - 1], "\n;\n", -1);
    for (char **statement = statements; *statement && **statement; statement++)
        if (!run_once(link, *statement, error))
            return FALSE;
    g_autoptr(GString) row = g_string_new(NULL);
    pm_ch_put_integer(row, to_version, sizeof(guint32));
    pm_ch_put_integer(row, link->shard->number, sizeof(guint32));
    pm_ch_put_integer(row, link->shard->count, sizeof(guint32));
    return make_durable(link, error) && pm_ch_insert(link, "shard", row, error);
}

gboolean pm_ch_prepare(PmChLink *link, GError **error)
{
    if (g_atomic_int_get(&link->shard->is_prepared))
        return TRUE;
    gint64 version;
    if (!create_database(link, error) || !check_owner(link, error) ||
        !read_version(link, &version, error))
        return FALSE;
    while (version < (gint64)G_N_ELEMENTS(migrations))
        if (!migrate(link, ++version, error))
            return FALSE;
    /* Another collector may have claimed the shard meanwhile. */
    if (!read_version(link, &version, error))
        return FALSE;
    g_atomic_int_set(&link->shard->is_prepared, TRUE);
    return TRUE;
}

static void take_partition(const PmChRow *row, void *partitions)
{
    g_array_append_val(partitions, (gint64){pm_ch_integer(row, 0)});
}

static gboolean drop_before(const PmChLink *link, const char *table, gint64 first_kept,
                            GError **error)
{
    g_autoptr(GArray) partitions = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autofree char *query = g_strdup_printf(
        "SELECT [toInt64(partition)], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS " FROM system.parts"
        " WHERE database = currentDatabase() AND table = '%s' AND active GROUP BY partition",
        table);
    if (!pm_ch_select(link, query, take_partition, partitions, error))
        return FALSE;
    for (guint i = 0; i < partitions->len; i++) {
        gint64 partition = g_array_index(partitions, gint64, i);
        g_autofree char *drop =
            g_strdup_printf("ALTER TABLE %s DROP PARTITION %ld", table, partition);
        if (partition < first_kept && !pm_ch_run(link, drop, error))
            return FALSE;
    }
    return TRUE;
}

gboolean pm_ch_prune(PmChLink *link, gint64 horizon_us, GError **error)
{
    /* Stacks stay a day longer, for the queries that are under way. */
    gint64 day = horizon_us / PM_CH_DAY_US, week = (day - 1) / PM_CH_WEEK_DAYS;
    return pm_ch_prepare(link, error) && drop_before(link, "captures", day, error) &&
           drop_before(link, "stacks", week, error) && drop_before(link, "frames", week, error);
}
