#include "store/clickhouse/schema.h"

#include "base/error.h"
#include "store/clickhouse/marks.h"
#include "store/clickhouse/sql.h"

static const char schema_1[] = {
#include "share/schema/clickhouse-1.sql.inc"
};

static const char schema_2[] = {
#include "share/schema/clickhouse-2.sql.inc"
};

/* Script N turns version N - 1 into version N. A released script never changes. */
static const char *const migrations[PM_CH_VERSION] = {schema_1, schema_2};

/* As version 1 has it: see marks.h. */
static const char create_shard[] =
    "CREATE TABLE IF NOT EXISTS shard (version UInt32, number UInt32,"
    " shards UInt32) ENGINE = MergeTree ORDER BY version";

char *pm_ch_alteration(const PmChPlace *place, const char *table, const char *change)
{
    return place->cluster ? g_strdup_printf("ALTER TABLE `%s`.%s_local ON CLUSTER `%s` %s",
                                            place->database, table, place->cluster, change)
                          : g_strdup_printf("ALTER TABLE %s %s", table, change);
}

gboolean pm_ch_count_tables(PmChLink *link, const char *condition, gint64 *count, GError **error)
{
    g_autofree char *rows = g_strdup_printf("system.tables WHERE database = '%s' AND %s",
                                            link->server->place->database, condition);
    PmChLink outside = pm_ch_outside(link);
    gboolean has_asked = pm_ch_count(&outside, rows, count, error);
    return has_asked;
}

/* The user may have no right to create it, and no need. */
static gboolean create_database(PmChLink *link, GError **error)
{
    const char *name = link->server->place->database;
    g_autofree char *rows = g_strdup_printf("system.databases WHERE name = '%s'", name);
    g_autofree char *create = g_strdup_printf("CREATE DATABASE IF NOT EXISTS `%s`", name);
    gint64 found;
    PmChLink outside = pm_ch_outside(link);
    gboolean exists =
        pm_ch_count(&outside, rows, &found, error) && (found || pm_ch_run(&outside, create, error));
    return exists;
}

/* Or another program's table of the same name would be written to, and pruned. */
static gboolean check_owner(PmChLink *link, GError **error)
{
    const char *database = link->server->place->database, *url = link->server->url;
    gint64 tables, marks, replicated;
    if (!pm_ch_count_tables(link, "name IN ('captures', 'stacks', 'frames')", &tables, error) ||
        !pm_ch_count_tables(link, "name = 'shard'", &marks, error) ||
        !pm_ch_count_tables(link, "name = 'shard_local'", &replicated, error))
        return FALSE;
    if (replicated > 0)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the database %s at %s is a cluster's.\nFix: give --clickhouse-cluster.",
                       database, url);
    if (tables > 0 && marks == 0)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the database %s at %s is not a pmprof store.\n"
                       "Fix: name another with --clickhouse-database.",
                       database, url);
    return marks > 0 || pm_ch_run(link, create_shard, error);
}

static void take_mark(const PmChRow *row, void *mark)
{
    *(PmChMark *)mark =
        (PmChMark){pm_ch_integer(row, 0), pm_ch_integer(row, 1), pm_ch_integer(row, 2)};
}

gboolean pm_ch_read_last_mark(PmChLink *link, PmChMark *mark, GError **error)
{
    *mark = (PmChMark){0};
    return pm_ch_select(link,
                        "SELECT [toInt64(max(version)), toInt64(max(number)), "
                        "toInt64(max(shards))], " PM_CH_NO_REALS ", " PM_CH_NO_TEXTS " FROM shard",
                        take_mark, mark, error) &&
           (mark->version <= PM_CH_VERSION ||
            pm_ch_marks_fail_as_newer(link, mark->version, error));
}

/* Old servers have no way to promise that an insert is on disk. */
gboolean pm_ch_make_durable(PmChLink *link, GError **error)
{
    const PmChPlace *place = link->server->place;
    gint64 can, lacking = 0;
    if (!pm_ch_count(link, "system.merge_tree_settings WHERE name = 'fsync_after_insert'", &can,
                     error))
        return FALSE;
    for (const char *const *table = (const char *[]){"captures", "stacks", "frames", "shard", NULL};
         can && *table; table++) {
        g_autofree char *condition =
            g_strdup_printf("name = '%s%s' AND engine_full NOT LIKE '%%fsync_after_insert = 1%%'",
                            *table, place->cluster ? "_local" : "");
        g_autofree char *alter =
            pm_ch_alteration(place, *table,
                             "MODIFY SETTING fsync_after_insert = 1, fsync_part_directory = 1, "
                             "min_rows_to_fsync_after_merge = 1,"
                             " min_compressed_bytes_to_fsync_after_fetch = 1");
        if (!pm_ch_count_tables(link, condition, &lacking, error) ||
            (lacking > 0 && !pm_ch_run(link, alter, error)))
            return FALSE;
    }
    return TRUE;
}

/* Another collector may have added the columns, or this one before it was cut off. */
static gboolean run_once(PmChLink *link, const char *statement, GError **error)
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
    if (rows && pm_ch_count(link, rows, &found, NULL) && found > 0)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

static gboolean migrate(PmChLink *link, const char *script, GError **error)
{
    g_auto(GStrv) statements = g_strsplit(script, "\n;\n", -1);
    for (char **statement = statements; *statement && **statement; statement++)
        if (!run_once(link, *statement, error))
            return FALSE;
    return TRUE;
}

static gboolean add_mark(PmChLink *link, GError **error)
{
    g_autoptr(GString) row = g_string_new(NULL);
    pm_ch_put_integer(row, PM_CH_VERSION, sizeof(guint32));
    pm_ch_put_integer(row, 1, sizeof(guint32));
    pm_ch_put_integer(row, 1, sizeof(guint32));
    pm_ch_put_integer(row, pm_ch_random_id(), sizeof(PmId));
    return pm_ch_insert(link, "shard (version, number, shards, store)", row, error);
}

gboolean pm_ch_prepare_server(PmChLink *link, PmId *store, GError **error)
{
    PmChMark last;
    if (!pm_ch_pin_settings(link, error) || !create_database(link, error) ||
        !check_owner(link, error) || !pm_ch_read_last_mark(link, &last, error))
        return FALSE;
    if (last.shards > 1)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the database %s at %s is only shard %ld of %ld.\n" PM_CH_IMPORT_FIX,
                       link->server->place->database, link->server->url, last.number, last.shards);
    for (gint64 from = 0; from < PM_CH_VERSION; from++)
        if (from >= last.version && !migrate(link, migrations[from], error))
            return FALSE;
    g_auto(PmChMarks) marks = {0};
    if (!pm_ch_make_durable(link, error) ||
        (last.version < PM_CH_VERSION && !add_mark(link, error)) ||
        !pm_ch_marks_read(link, "shard", &marks, error))
        return FALSE;
    *store = *store ?: pm_ch_marks_store(&marks);
    return *store != 0 ? pm_ch_marks_check(&marks, link, *store, error)
                       : pm_ch_marks_fail_as_other(link, error);
}
