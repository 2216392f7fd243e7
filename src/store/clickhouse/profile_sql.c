#include "store/clickhouse/profile_sql.h"

#include "profile/lineage.h"
#include "profile/service_aggregate.h"
#include "store/backend.h"
#include "store/clickhouse/sql.h"

static const char threads_sql[] = {
#include "share/clickhouse/threads.sql.inc"
};
static const char dumps_sql[] = {
#include "share/clickhouse/dumps.sql.inc"
};
static const char lifetimes_sql[] = {
#include "share/clickhouse/lifetimes.sql.inc"
};
static const char plan_sql[] = {
#include "share/clickhouse/plan.sql.inc"
};
static const char services_sql[] = {
#include "share/clickhouse/services.sql.inc"
};
static const char processes_sql[] = {
#include "share/clickhouse/processes.sql.inc"
};
static const char clusters_sql[] = {
#include "share/clickhouse/clusters.sql.inc"
};
static const char cells_sql[] = {
#include "share/clickhouse/cells.sql.inc"
};

/* Fills in a list that has `pattern` for each figure of usage, whose name is {figure}. */
static void fill_for_usage(GString *sql, const char *name, const char *pattern)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++) {
        g_string_append(g_string_append(list, i > 0 ? ", " : ""), pattern);
        pm_ch_fill(list, "of_rows", "%s", i < PM_USAGE_FIRST_OF_SET ? "max" : "sum");
        pm_ch_fill(list, "figure", "%s", pm_usage_figure_name(i));
    }
    pm_ch_fill(sql, name, "%s", list->str);
}

static void fill_usage(GString *sql)
{
    fill_for_usage(sql, "usage_of_capture",
                   "arrayReduce('{of_rows}', arrayFilter((x, tags) -> {wanted}, usage_{figure},"
                   " usage_experiments)) AS used_{figure}");
    fill_for_usage(sql, "no_usage", "toFloat64(0) AS used_{figure}");
    fill_for_usage(sql, "usage", "used_{figure}");
    fill_for_usage(sql, "usage_sums", "sum(used_{figure})");
    fill_for_usage(sql, "its_usage", "sum(used_{figure}) AS its_{figure}");
    fill_for_usage(sql, "its_usage_sums", "sum(its_{figure})");
}

/* Fills in what the samples of other types would. */
static void fill_waits(GString *sql, PmType type)
{
    const char *stack = type == PM_TYPE_LOCK ? "wait_holder_stack" : "wait_stack";
    pm_ch_fill(sql, "can_tell", "has_waits");
    pm_ch_fill(sql, "stack", "%s", stack);
    pm_ch_fill(sql, "keys", "arrayMap(id -> id, %s)", stack);
    pm_ch_fill(sql, "amounts", "arrayMap(n -> n * seconds, wait_count)");
    pm_ch_fill(sql, "counted", "wait_count");
    pm_ch_fill(sql, "counted_sets", "wait_experiments");
    pm_ch_fill(sql, "not_counted", "arrayMap(a -> a * 0, `sets.waiting`)");
    for (const char *const *field = (const char *[]){"count", "thread", "experiments", NULL};
         *field; field++)
        pm_ch_fill(sql, *field, "wait_%s", *field);
}

static void fill_captures(GString *sql, const PmSelector *selector, const PmQuery *query,
                          const PmChPlan *plan)
{
    gboolean is_heap = query->type == PM_TYPE_HEAP, is_wall = query->type == PM_TYPE_WALL;
    pm_ch_fill(sql, "captures", "\n%s", is_heap ? dumps_sql : threads_sql);
    pm_ch_fill_group_label(sql, query->grouping);
    fill_usage(sql);
    pm_ch_fill(sql, "last_stored_us", "%ld", plan->last_stored_us);
    if (pm_type_is_of_locks(query->type))
        fill_waits(sql, query->type);
    pm_ch_fill(sql, "can_tell", "1");
    pm_ch_fill(sql, "counted_sets", "`sets.experiments`");
    pm_ch_fill(sql, "amounts", "%s",
               is_wall ? "arrayConcat({periods}, arrayMap(n -> n * seconds, `waiting.count`))"
                       : "arrayMap((x, cpu) -> if(cpu > 0, cpu, x), {periods},"
                         " arrayResize(running_cpu, length(count_list)))");
    /* An old server does not read a column that only a lambda uses. */
    pm_ch_fill(sql, "periods", "%s",
               "arrayMap((n, k) -> n * seconds / k, `running.count`, arrayResize("
               "emptyArrayUInt32(), length(`running.count`), greatest(instants, 1)))");
    pm_ch_fill(sql, "keys", "%s",
               is_wall ? "arrayConcat({running_keys}, `waiting.stack`)" : "{running_keys}");
    /* A row of version 1 has no outlines. */
    pm_ch_fill(sql, "running_keys", "%s",
               query->ignores_lines ? "arraySlice(arrayConcat(running_outline, `running.stack`), "
                                      "1, length(`running.stack`))"
                                    : "arrayMap(id -> id, `running.stack`)");
    pm_ch_fill(sql, "dump_slots", "%d", PM_DUMP_SLOTS);
    pm_ch_fill(sql, "counted", "%s",
               is_wall ? "arrayMap((a, b) -> a + b, `sets.running`, `sets.waiting`)"
                       : "`sets.running`");
    pm_ch_fill(sql, "not_counted", "%s",
               is_wall ? "arrayMap(a -> a * 0, `sets.waiting`)" : "`sets.waiting`");
    for (const char *const *field =
             (const char *[]){"stack", "count", "thread", "experiments", NULL};
         *field; field++) {
        if (is_wall)
            pm_ch_fill(sql, *field, "arrayConcat(`running.%s`, `waiting.%s`)", *field, *field);
        else
            pm_ch_fill(sql, *field, "`running.%s`", *field);
    }
    pm_ch_fill_selection(sql, pm_closed_range(&selector->range, &query->range), selector->labels,
                         selector->experiments);
}

/* Fills in a list that has `pattern` for each heap figure, with its number from 1 as {n}. */
static void fill_for_figures(GString *sql, int figures, const char *name, const char *pattern)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (int figure = 1; figure <= figures; figure++) {
        g_string_append(g_string_append(list, figure > 1 ? ", " : ""), pattern);
        /* Past its end, an array gives 0. */
        pm_ch_fill(list, "is_there", "%s",
                   figure > PM_HEAP_NATIVE_COUNT ? " AND figure_count >= {n}" : "");
        pm_ch_fill(list, "n", "%d", figure);
    }
    pm_ch_fill(sql, name, "%s", list->str);
}

static void fill_figures(GString *sql, int figures)
{
    fill_for_figures(sql, figures, "figure_sums",
                     "sum(toFloat64(greatest(figures[{n}], 0))) AS sum_{n},"
                     " toFloat64(countIf(figures[{n}] >= 0{is_there})) AS count_{n}");
    fill_for_figures(sql, figures, "figure_list", "sum_{n}, count_{n}");
    fill_for_figures(sql, figures, "moments",
                     "toFloat64(countIf(count_{n} > 0)), avgIf(sum_{n} / count_{n}, count_{n} > 0),"
                     " varPopStableIf(sum_{n} / count_{n}, count_{n} > 0)");
}

static void fill_clusters(GString *sql, const PmQuery *query, GHashTable *aggregates)
{
    g_autoptr(GString) services = g_string_new(NULL), sampled_processes = g_string_new(NULL);
    g_autoptr(GList) all = g_hash_table_get_values(aggregates);
    for (const GList *at = all; at; at = at->next) {
        const PmChAggregate *aggregate = at->data;
        g_string_append_printf(services, "%s%ld", at->prev ? "," : "", aggregate->service);
        g_string_append_printf(sampled_processes, ",%ld", aggregate->last_sampled_process);
    }
    if (!all) {
        pm_ch_fill(sql, "run", "%s", query->with_sample_clusters ? "process" : "toInt64(0)");
        pm_ch_fill(sql, "clusters", "[%s]", query->with_sample_clusters ? "place" : "0");
    }
    if (all && ((const PmChAggregate *)all->data)->is_lean)
        pm_ch_fill(sql, "clusters",
                   "if(has({services}, service), [toUInt64(host) %% {groups}], [toUInt8(place)])");
    G_STATIC_ASSERT(PM_CUT_SLOT == 0 && PM_CUT_PROCESS == 1 && PM_CUT_HOST == 2);
    pm_ch_fill(sql, "run", "if(has({services}, service), service, process)");
    pm_ch_fill(sql, "clusters",
               "if(has({services}, service), [place %% {groups}, {groups} + toUInt64(process) %%"
               " {groups}, 2 * {groups} + toUInt64(host) %% {host_groups}], [toUInt16(place)])");
    pm_ch_fill(sql, "host_groups", "%d", PM_HOST_GROUPS);
    pm_ch_fill(sql, "groups", "%d", PM_AGGREGATE_GROUPS);
    pm_ch_fill(sql, "services", "CAST('[%s]' AS Array(Int64))", services->str);
    pm_ch_fill(sql, "last_sampled", "CAST('[%ld%s]' AS Array(Int64))", G_MAXINT64,
               sampled_processes->str);
}

/* Every service is among the aggregates until their number is known. */
static void take_service(const PmChRow *row, void *data)
{
    enum { SERVICE, PROCESSES, LAST_SAMPLED_PROCESS, HOSTS, MOST_FIGURES, HAS_MIXED };
    PmChPlan *plan = data;
    PmChAggregate aggregate = {pm_ch_integer(row, SERVICE),
                               pm_ch_integer(row, LAST_SAMPLED_PROCESS),
                               pm_ch_integer(row, PROCESSES), pm_ch_integer(row, HOSTS)};
    g_hash_table_insert(plan->aggregates, GSIZE_TO_POINTER(aggregate.service),
                        g_memdup2(&aggregate, sizeof aggregate));
    plan->has_mixed |= pm_ch_integer(row, HAS_MIXED) != 0;
    if (pm_ch_integer(row, MOST_FIGURES) > PM_HEAP_NATIVE_COUNT)
        plan->figures = PM_HEAP_FIGURE_COUNT;
}

static void keep_aggregates(GHashTable *services, PmAggregates aggregates)
{
    guint count = g_hash_table_size(services);
    GHashTableIter next;
    g_hash_table_iter_init(&next, services);
    for (PmChAggregate *aggregate; g_hash_table_iter_next(&next, NULL, (void **)&aggregate);) {
        aggregate->is_lean = pm_aggregates_are_lean(aggregates, count, aggregate->hosts);
        if (!pm_service_is_aggregated(aggregate->processes, aggregate->hosts))
            g_hash_table_iter_remove(&next);
    }
}

static void take_lifetime(const PmChRow *row, void *lifetimes)
{
    enum { PROCESS, SERVICE, HOST, FIRST, LAST, CAPTURES, IS_DRAWN, DUMPS };
    PmLifetime lifetime = {pm_ch_integer(row, PROCESS),       pm_ch_integer(row, SERVICE),
                           pm_ch_integer(row, HOST),          pm_ch_integer(row, FIRST),
                           pm_ch_integer(row, LAST),          pm_ch_integer(row, CAPTURES),
                           pm_ch_integer(row, IS_DRAWN) != 0, pm_ch_integer(row, DUMPS)};
    g_array_append_val(lifetimes, lifetime);
}

static gboolean plan_lineages(PmChSession *session, const PmSelector *selector,
                              const PmQuery *query, PmChPlan *plan, GError **error)
{
    g_autoptr(GString) sql = g_string_new(lifetimes_sql);
    fill_captures(sql, selector, query, plan);
    if (!pm_ch_session_ask(session, sql->str, take_lifetime, plan->lifetimes, error))
        return FALSE;
    plan->replacements = pm_lineages_find(plan->lifetimes);
    return TRUE;
}

/* Each process that shares its lineage, and its part of that; any other has all of its own. */
static void fill_lineages(GString *sql, const GArray *lifetimes)
{
    g_autoptr(GString) processes = g_string_new("0"), parts = g_string_new("1");
    for (guint i = 0; i < lifetimes->len; i++) {
        const PmLifetime *life = &g_array_index(lifetimes, PmLifetime, i);
        if (life->lineage_dumps == life->dumps)
            continue;
        char part[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(processes, ",%ld", life->process);
        g_string_append_printf(
            parts, ",%s",
            g_ascii_dtostr(part, sizeof part, (double)life->dumps / (double)life->lineage_dumps));
    }
    pm_ch_fill(sql, "part_of_lineage",
               "transform(process, CAST('[%s]' AS Array(Int64)), CAST('[%s]' AS Array(Float64)), "
               "toFloat64(1))",
               processes->str, parts->str);
}

/* The store says it, so no clock can hide a capture that has been acknowledged. */
static gboolean plan_last_stored(PmChSession *session, const PmSelector *selector,
                                 const PmQuery *query, PmChPlan *plan, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT [max(stored_us)], " PM_CH_NO_REALS
                                          ", " PM_CH_NO_TEXTS " FROM captures WHERE {selected}");
    pm_ch_fill_selection(sql, pm_closed_range(&selector->range, &query->range), NULL, NULL);
    return pm_ch_session_ask(session, sql->str, pm_ch_add_first, &plan->last_stored_us, error);
}

gboolean pm_ch_plan(PmChSession *session, const PmSelector *selector, const PmQuery *query,
                    PmChPlan *plan, GError **error)
{
    *plan = (PmChPlan){g_hash_table_new_full(NULL, NULL, NULL, g_free), PM_HEAP_NATIVE_COUNT,
                       .lifetimes = g_array_new(FALSE, FALSE, sizeof(PmLifetime))};
    if (!(query->type == PM_TYPE_HEAP ? plan_lineages : plan_last_stored)(session, selector, query,
                                                                          plan, error))
        return FALSE;
    /* Only aggregates are worth a query. Without them, the plan allows for anything. */
    if (!query->with_sample_clusters || query->aggregates == PM_AGGREGATES_NONE) {
        plan->figures = query->with_sample_clusters ? PM_HEAP_FIGURE_COUNT : plan->figures;
        plan->has_mixed = *selector->experiments && query->type != PM_TYPE_HEAP;
        return TRUE;
    }
    g_autoptr(GString) sql = g_string_new(plan_sql);
    pm_ch_fill(sql, "sampled", "%d", PM_SAMPLED_PROCESSES);
    fill_captures(sql, selector, query, plan);
    pm_ch_fill(sql, "part_of_lineage", "1");
    pm_ch_fill(sql, "once", "%s", "");
    if (!pm_ch_session_ask(session, sql->str, take_service, plan, error))
        return FALSE;
    keep_aggregates(plan->aggregates, query->aggregates);
    return TRUE;
}

void pm_ch_plan_deinit(PmChPlan *plan)
{
    g_clear_pointer(&plan->aggregates, g_hash_table_unref);
    g_clear_pointer(&plan->lifetimes, g_array_unref);
}

static void fill_groups(GString *sql, PmGrouping grouping)
{
    pm_ch_fill(sql, "its_pid", "%s", grouping == PM_GROUP_PROCESS ? "pid" : "toInt64(0)");
    pm_ch_fill(sql, "any_name", "%s", grouping == PM_GROUP_NONE ? "''" : "any({name})");
    pm_ch_fill(sql, "name_key", "%s", grouping == PM_GROUP_NONE ? "0" : "sipHash64({name})");
    pm_ch_fill(sql, "name", "%s",
               grouping == PM_GROUP_PROCESS      ? "program"
               : grouping == PM_GROUP_THREAD     ? "thread"
               : grouping == PM_GROUP_EXPERIMENT ? "tags"
                                                 : "group_label");
}

GString *pm_ch_profile_query(const PmSelector *selector, const PmQuery *query, const PmChPlan *plan)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "%sUNION ALL\n%s", cells_sql, services_sql);
    if (query->with_sample_clusters)
        g_string_append_printf(sql, "UNION ALL\n%sUNION ALL\n%s", processes_sql, clusters_sql);
    pm_ch_fill(sql, "sample_is_wanted", "%s", plan->has_mixed ? "{wanted}" : "1");
    fill_groups(sql, query->grouping);
    fill_figures(sql, plan->figures);
    fill_clusters(sql, query, plan->aggregates);
    fill_captures(sql, selector, query, plan);
    fill_lineages(sql, plan->lifetimes);
    pm_ch_fill(sql, "once", PM_CH_ONCE);
    return sql;
}
