/*
 * ClickHouse adds the samples up by stack and cluster. It has no snapshots, so the plan fixes the
 * last capture that counts. An insert that was under way by then can still fall between two parts
 * of a query. Their totals then disagree, and the query is put again.
 */
#include "base/error.h"
#include "profile/service_aggregate.h"
#include "store/clickhouse/profile_sql.h"
#include "store/clickhouse/read.h"
#include "store/clickhouse/session.h"
#include "store/clickhouse/stacks.h"

#include <math.h>

enum { ATTEMPTS = 8 };

/* The integers of each kind of row, as the files of share/clickhouse give them. */
enum { KIND, ID };
enum { PROCESSES = 2, HOSTS, CAPTURES, FIRST, LAST, SAMPLES, LEFT_OUT, IS_TIMED, SAMPLE_BYTES };
enum { MOST_FIGURES = SAMPLE_BYTES + 1 };
enum { ITS_HOST = 2, ITS_SERVICE, ITS_FIRST, ITS_LAST, ITS_CAPTURES };
enum { SLOT = 2, CLUSTER_CAPTURES };
enum { STACK = 2, PID, CELLS };

/* The reals of a service. */
enum {
    SAMPLE_SQUARES,
    CAPTURE_SQUARES,
    ALL_WEIGHT,
    USAGE,
    MOMENTS = USAGE + PM_USAGE_FIGURE_COUNT
};

typedef struct {
    const PmQuery *query;
    PmPool *pool;
    GHashTable *aggregates; /* PmChAggregate, by service */
    GHashTable *stacks;
    PmProfile *profile;
    /* What the other parts must agree with. */
    gint64 samples, apart_captures;
    gint64 cluster_captures, process_captures;
    double weight;
    gint64 figures; /* the most heap figures in a capture */
} Builder;

static gboolean is_aggregate(const Builder *builder, PmId service)
{
    return g_hash_table_contains(builder->aggregates, GSIZE_TO_POINTER(service));
}

static void add_texts(const PmChRow *row, PmPool *pool, GHashTable *set)
{
    for (guint i = 0; i < row->texts->len; i++)
        g_hash_table_add(set, (void *)pm_pool_text(pool, pm_ch_text(row, i)));
}

static void add_usage(const PmChRow *row, gsize first, PmUsage *usage)
{
    for (gsize i = 0; i < PM_USAGE_FIGURE_COUNT; i++)
        usage->figure[i] += pm_ch_real(row, first + i);
}

static void set_aggregate(const PmChRow *row, const PmChAggregate *plan, PmRun *aggregate)
{
    aggregate->is_lean = plan->is_lean;
    aggregate->service = aggregate->id;
    aggregate->processes = pm_ch_integer(row, PROCESSES);
    aggregate->hosts = pm_ch_integer(row, HOSTS);
    aggregate->first_us = pm_ch_integer(row, FIRST);
    aggregate->last_us = pm_ch_integer(row, LAST);
    for (gsize figure = 0, at = MOMENTS; figure < PM_HEAP_FIGURE_COUNT; figure++, at += 3)
        pm_moments_add(&aggregate->heap_moments[figure],
                       (PmMoments){pm_ch_real(row, at), pm_ch_real(row, at + 1),
                                   pm_ch_real(row, at) * pm_ch_real(row, at + 2)});
}

static void take_service(const PmChRow *row, Builder *builder)
{
    PmProfile *profile = builder->profile;
    PmId service = pm_ch_integer(row, ID);
    pm_profile_count_captures(profile, pm_ch_integer(row, CAPTURES), pm_ch_integer(row, FIRST),
                              pm_ch_integer(row, LAST), pm_ch_integer(row, IS_TIMED) != 0);
    profile->processes += pm_ch_integer(row, PROCESSES);
    profile->left_out += pm_ch_integer(row, LEFT_OUT);
    profile->sample_bytes = MAX(profile->sample_bytes, pm_ch_integer(row, SAMPLE_BYTES));
    builder->samples += pm_ch_integer(row, SAMPLES);
    builder->weight += pm_ch_real(row, ALL_WEIGHT);
    add_usage(row, USAGE, &profile->usage);
    if (!profile->sample_clusters)
        return;
    builder->figures = MAX(builder->figures, pm_ch_integer(row, MOST_FIGURES));
    if (profile->type != PM_TYPE_HEAP) {
        profile->sample_clusters->sample_squares += pm_ch_real(row, SAMPLE_SQUARES);
        profile->sample_clusters->capture_squares += pm_ch_real(row, CAPTURE_SQUARES);
    }
    if (is_aggregate(builder, service))
        set_aggregate(row, g_hash_table_lookup(builder->aggregates, GSIZE_TO_POINTER(service)),
                      pm_sample_clusters_run(profile->sample_clusters, service));
    else
        builder->apart_captures += pm_ch_integer(row, CAPTURES);
}

static void take_process(const PmChRow *row, Builder *builder)
{
    PmRun *run = pm_sample_clusters_run(builder->profile->sample_clusters, pm_ch_integer(row, ID));
    run->host = pm_ch_integer(row, ITS_HOST);
    run->service = pm_ch_integer(row, ITS_SERVICE);
    run->first_us = pm_ch_integer(row, ITS_FIRST);
    run->last_us = pm_ch_integer(row, ITS_LAST);
    add_texts(row, builder->pool, run->experiment_sets);
    for (gsize figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++) {
        run->heap_sum[figure] = pm_ch_real(row, 2 * figure);
        run->heap_count[figure] = (gint64)pm_ch_real(row, 2 * figure + 1);
    }
    if (!is_aggregate(builder, run->service))
        builder->process_captures += pm_ch_integer(row, ITS_CAPTURES);
}

/* Whether the cluster repeats samples that another cut of its aggregate has too. */
static gboolean is_repeat(const Builder *builder, PmId run, gint64 slot)
{
    return slot >= PM_AGGREGATE_GROUPS && is_aggregate(builder, run);
}

static void take_cluster(const PmChRow *row, Builder *builder)
{
    PmSampleClusters *sample_clusters = builder->profile->sample_clusters;
    PmId run = pm_ch_integer(row, ID);
    gint64 slot = pm_ch_integer(row, SLOT);
    PmCluster *cluster = pm_run_cluster(pm_sample_clusters_run(sample_clusters, run), (guint)slot);
    cluster->weight += pm_ch_real(row, 0);
    add_usage(row, 1, &cluster->usage);
    builder->cluster_captures +=
        is_repeat(builder, run, slot) ? 0 : pm_ch_integer(row, CLUSTER_CAPTURES);
    if (builder->query->type != PM_TYPE_HEAP)
        add_texts(row, builder->pool, sample_clusters->engines);
}

static const char *group_of(const PmChRow *row, const Builder *builder)
{
    PmGrouping grouping = builder->query->grouping;
    if (grouping == PM_GROUP_PROCESS)
        return pm_process_group(pm_ch_text(row, 0), (int)pm_ch_integer(row, PID), builder->pool);
    if (grouping == PM_GROUP_THREAD)
        return builder->query->type == PM_TYPE_HEAP
                   ? NULL
                   : pm_pool_text(builder->pool, pm_ch_text(row, 0));
    return grouping ? pm_group_name(grouping, pm_ch_text(row, 0), builder->pool) : NULL;
}

static void take_cells(const PmChRow *row, Builder *builder)
{
    PmId id = pm_ch_integer(row, ID);
    gsize count = row->reals->len / 2;
    PmEntry sum = {
        g_hash_table_lookup(builder->stacks, GSIZE_TO_POINTER(pm_ch_integer(row, STACK))),
        group_of(row, builder)};
    for (gsize i = 0; i < count; i++) {
        if (is_repeat(builder, id, pm_ch_integer(row, CELLS + i)))
            continue;
        sum.samples += pm_ch_integer(row, CELLS + count + i);
        sum.value += pm_ch_real(row, i);
        sum.objects += builder->query->type == PM_TYPE_HEAP ? pm_ch_real(row, count + i) : 0;
    }
    guint entry = pm_profile_add(builder->profile, &sum)->index;
    PmRun *run = builder->profile->sample_clusters
                     ? pm_sample_clusters_run(builder->profile->sample_clusters, id)
                     : NULL;
    for (gsize i = 0; run && i < count; i++)
        pm_cluster_add(pm_run_cluster(run, (guint)pm_ch_integer(row, CELLS + i)), entry,
                       pm_ch_real(row, i));
}

static void take_row(const PmChRow *row, void *builder)
{
    static void (*const takers[])(const PmChRow *, Builder *) = {[PM_CH_ROW_SERVICE] = take_service,
                                                                 [PM_CH_ROW_PROCESS] = take_process,
                                                                 [PM_CH_ROW_CLUSTER] = take_cluster,
                                                                 [PM_CH_ROW_CELLS] = take_cells};
    if ((guint64)pm_ch_integer(row, KIND) < G_N_ELEMENTS(takers))
        takers[pm_ch_integer(row, KIND)](row, builder);
}

static void note_stacks(const PmChRow *row, void *ids)
{
    if (pm_ch_integer(row, KIND) == PM_CH_ROW_CELLS)
        g_hash_table_add(ids, GSIZE_TO_POINTER(pm_ch_integer(row, STACK)));
}

static gboolean is_consistent(const Builder *builder)
{
    const PmProfile *profile = builder->profile;
    /* The parts of a lineage's dumps come to 1. */
    const double rounding = 1e-4;
    return builder->samples == profile->samples &&
           (profile->type != PM_TYPE_HEAP ||
            fabs(builder->weight - (double)(profile->processes - profile->replacements)) <
                rounding) &&
           (!profile->sample_clusters || (builder->cluster_captures == profile->captures &&
                                          builder->process_captures == builder->apart_captures));
}

/* Gives NULL and no error if the answers disagree with each other, or with the plan. */
static PmProfile *attempt(PmChSession *session, const PmSelector *selector, const PmQuery *query,
                          PmPool *pool, GError **error)
{
    g_auto(PmChPlan) plan = {0};
    if (!pm_ch_plan(session, selector, query, &plan, error))
        return NULL;
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(PmProfile) profile = pm_query_create_profile(query);
    profile->replacements = plan.replacements;
    Builder builder = {query, pool, plan.aggregates, stacks, .profile = profile};
    g_autoptr(GString) sql = pm_ch_profile_query(selector, query, &plan);
    g_autoptr(GString) answer = pm_ch_session_fetch(session, sql->str, error);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    if (!answer || !pm_ch_session_take(session, answer, note_stacks, ids, error) ||
        !pm_ch_load_stacks(session, ids, pm_closed_range(&selector->range, &query->range), pool,
                           stacks, error) ||
        !pm_ch_session_take(session, answer, take_row, &builder, error) ||
        MIN(builder.figures, PM_HEAP_FIGURE_COUNT) > plan.figures || !is_consistent(&builder))
        return NULL;
    if (profile->sample_clusters)
        pm_aggregates_keep_sampled(profile->sample_clusters);
    pm_profile_settle(profile);
    return g_steal_pointer(&profile);
}

PmProfile *pm_ch_profile(PmBackend *backend, const PmSelector *selector, const PmQuery *query,
                         PmPool *pool, GError **error)
{
    g_auto(PmChSession) session = pm_ch_session_open(backend, PM_CH_READ_LIMIT);
    g_autoptr(GError) problem = NULL;
    for (int i = 0; i < ATTEMPTS && !problem; i++) {
        PmProfile *profile = attempt(&session, selector, query, pool, &problem);
        if (profile)
            return profile;
    }
    if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    else
        pm_fail(error, PM_ERROR_UNAVAILABLE,
                "captures kept arriving while ClickHouse added them up.\n"
                "Fix: try again, or end the range a few minutes ago, as --until 5m does.");
    return NULL;
}
