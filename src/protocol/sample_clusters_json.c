#include "protocol/sample_clusters_json.h"

#include "base/error.h"
#include "profile/service_aggregate.h"
#include "protocol/checks.h"
#include "protocol/packed_numbers.h"
#include "protocol/usage_json.h"

static json_t *encode_texts(GHashTable *set)
{
    json_t *array = json_array();
    g_autoptr(GList) texts = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)g_strcmp0);
    for (const GList *text = texts; text; text = text->next)
        json_array_append_new(array, json_string(text->data));
    return array;
}

/* One flat array, since a JSON array for each cell would take several times the memory. */
static void write_cluster(GString *out, PmCluster *cluster, gboolean is_packed)
{
    pm_cluster_compact(cluster);
    PmListWriter list = pm_list_begin(out, is_packed);
    pm_list_add_whole(&list, cluster->slot);
    pm_list_add_real(&list, cluster->weight);
    for (guint i = 0; i < cluster->cells->len; i++) {
        const PmCell *cell = &g_array_index(cluster->cells, PmCell, i);
        pm_list_add_whole(&list, cell->entry);
        pm_list_add_real(&list, cell->value);
    }
    pm_list_end(&list);
}

static json_t *encode_aggregate(const PmRun *aggregate)
{
    json_t *heap = json_object();
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++) {
        const PmMoments *moments = &aggregate->heap_moments[i];
        if (moments->count > 0)
            json_object_set_new(
                heap, pm_heap_figure_name(i),
                json_pack("[fff]", moments->count, moments->mean, moments->squares));
    }
    return json_pack("{sb sI sI so}", "lean", aggregate->is_lean, "processes",
                     (json_int_t)aggregate->processes, "hosts", (json_int_t)aggregate->hosts,
                     "heap", heap);
}

/* One for each cluster, in their order; NULL if none has any. */
static json_t *encode_usage(const PmRun *run)
{
    g_autoptr(json_t) list = json_array();
    gboolean has_any = FALSE;
    g_autoptr(GList) clusters = pm_run_clusters(run);
    for (const GList *at = clusters; at; at = at->next) {
        const PmUsage *usage = &((const PmCluster *)at->data)->usage;
        has_any |= !pm_usage_is_empty(usage);
        json_array_append_new(list, pm_usage_to_json(usage, TRUE));
    }
    return has_any ? g_steal_pointer(&list) : NULL;
}

static void write_run(GString *out, const PmRun *run, gboolean is_packed)
{
    json_t *heap = json_object();
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        if (run->heap_count[i] > 0)
            json_object_set_new(
                heap, pm_heap_figure_name(i),
                json_pack("[fI]", run->heap_sum[i], (json_int_t)run->heap_count[i]));
    g_autofree char *id = pm_id_format(run->id), *host = pm_id_format(run->host);
    g_autofree char *service = pm_id_format(run->service);
    pm_json_open_object(out, json_pack("{ss ss ss sI sI so so so* so*}", "id", id, "host", host,
                                       "service", service, "first_us", (json_int_t)run->first_us,
                                       "last_us", (json_int_t)run->last_us, "experiments",
                                       encode_texts(run->experiment_sets), "heap", heap, "usage",
                                       encode_usage(run), "crowd",
                                       pm_run_is_aggregate(run) ? encode_aggregate(run) : NULL));
    g_string_append(out, ",\"clusters\":[");
    g_autoptr(GList) all = pm_run_clusters(run);
    for (const GList *cluster = all; cluster; cluster = cluster->next)
        write_cluster(g_string_append(out, cluster->prev ? "," : ""), cluster->data, is_packed);
    g_string_append(out, "]}");
}

void pm_sample_clusters_write_json(GString *out, PmSampleClusters *sample_clusters,
                                   gboolean is_packed)
{
    pm_json_open_object(out,
                        json_pack("{sf sf so}", "sample_squares", sample_clusters->sample_squares,
                                  "capture_squares", sample_clusters->capture_squares, "engines",
                                  encode_texts(sample_clusters->engines)));
    g_string_append(out, ",\"processes\":[");
    g_autoptr(GList) all = pm_sample_clusters_runs(sample_clusters);
    for (const GList *run = all; run; run = run->next)
        write_run(g_string_append(out, run->prev ? "," : ""), run->data, is_packed);
    g_string_append(out, "]}");
}

static void decode_texts(const json_t *array, PmPool *pool, GHashTable *set)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            g_hash_table_add(
                set, (void *)pm_pool_text(pool, json_string_value(json_array_get(array, i))));
}

/* An index below `limit`, and a positive value. */
static gboolean decode_pair(PmListReader *list, guint limit, PmCell *pair, GError **error)
{
    gint64 index = pm_list_next_whole(list);
    *pair = (PmCell){(guint)index, pm_list_next_real(list)};
    return pm_check_whole("a cluster's index", index, 0, (gint64)limit - 1, error) &&
           pm_check_real("a cluster's value", pair->value, PM_MIN_VALUE, PM_MAX_VALUE, error);
}

static gboolean decode_cluster(const json_t *numbers, const json_t *usage, guint entries,
                               PmRun *run, GError **error)
{
    PmCell pair;
    PmListReader list = pm_list_read(numbers);
    if (!decode_pair(&list, PM_SLOTS, &pair, error))
        return FALSE;
    PmCluster *cluster = pm_run_cluster(run, pair.entry);
    cluster->weight += pair.value;
    while (pm_list_has_more(&list)) {
        if (!decode_pair(&list, entries, &pair, error))
            return FALSE;
        pm_cluster_add(cluster, pair.entry, pair.value);
    }
    return pm_usage_from_json(usage, &cluster->usage, error);
}

/* Rounding may leave squares that should be 0 a little below it. */
static gboolean decode_moments(json_t *three, PmMoments *moments, GError **error)
{
    if (!pm_json_unpack(three, "crowd", error, "[FFF]", &moments->count, &moments->mean,
                        &moments->squares))
        return FALSE;
    moments->squares = MAX(moments->squares, 0);
    return pm_check_real("a heap figure's count", moments->count, 1, G_MAXINT, error) &&
           pm_check_real("a heap figure's mean", moments->mean, 0, PM_MAX_VALUE, error) &&
           pm_check_real("a heap figure's squares", moments->squares, 0, PM_MAX_SQUARES, error);
}

static gboolean decode_aggregate(json_t *encoded, PmRun *aggregate, GError **error)
{
    json_int_t processes, hosts;
    json_t *heap;
    if (!pm_json_unpack(encoded, "crowd", error, "{sb sI sI so}", "lean", &aggregate->is_lean,
                        "processes", &processes, "hosts", &hosts, "heap", &heap) ||
        !pm_check_whole("an aggregate's hosts", hosts, 1, G_MAXINT, error) ||
        !pm_check_whole("an aggregate's processes", processes, hosts, G_MAXINT, error))
        return FALSE;
    aggregate->processes = processes;
    aggregate->hosts = hosts;
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++) {
        json_t *three = json_object_get(heap, pm_heap_figure_name(i));
        if (three && !decode_moments(three, &aggregate->heap_moments[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean decode_run(json_t *encoded, guint entries, PmPool *pool,
                           PmSampleClusters *sample_clusters, GError **error)
{
    const char *id_text, *host, *service;
    json_int_t first_us, last_us;
    PmId id;
    json_t *heap, *clusters = pm_json_array_member(encoded, "clusters", error);
    if (!clusters ||
        !pm_json_unpack(encoded, "process", error, "{ss ss ss sI sI so}", "id", &id_text, "host",
                        &host, "service", &service, "first_us", &first_us, "last_us", &last_us,
                        "heap", &heap) ||
        !pm_id_parse(id_text, &id, error))
        return FALSE;
    PmRun *run = pm_sample_clusters_run(sample_clusters, id);
    if (!pm_id_parse(host, &run->host, error) || !pm_id_parse(service, &run->service, error))
        return FALSE;
    run->first_us = CLAMP(first_us, 0, PM_MAX_TIME_US);
    run->last_us = CLAMP(last_us, 0, PM_MAX_TIME_US);
    decode_texts(json_object_get(encoded, "experiments"), pool, run->experiment_sets);
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++) {
        const json_t *pair = json_object_get(heap, pm_heap_figure_name(i));
        run->heap_sum[i] = json_number_value(json_array_get(pair, 0));
        run->heap_count[i] = json_integer_value(json_array_get(pair, 1));
        if (!pm_check_real("a heap figure's sum", run->heap_sum[i], 0, PM_MAX_VALUE, error) ||
            !pm_check_tally("a heap figure's count", run->heap_count[i], error))
            return FALSE;
    }
    for (size_t i = 0; i < json_array_size(clusters); i++)
        if (!decode_cluster(json_array_get(clusters, i),
                            json_array_get(json_object_get(encoded, "usage"), i), entries, run,
                            error))
            return FALSE;
    json_t *aggregate = json_object_get(encoded, "crowd");
    return !aggregate || decode_aggregate(aggregate, run, error);
}

/* The diff counts an aggregate's captures in its first cut. */
static gboolean has_captures(void *id G_GNUC_UNUSED, void *run, void *data G_GNUC_UNUSED)
{
    g_autoptr(GList) clusters = pm_run_clusters(run);
    return clusters && (!pm_run_is_aggregate(run) ||
                        ((const PmCluster *)clusters->data)->slot < PM_AGGREGATE_GROUPS);
}

PmSampleClusters *pm_sample_clusters_decode(json_t *encoded, guint entries, PmPool *pool,
                                            GError **error)
{
    g_autoptr(PmSampleClusters) sample_clusters = pm_sample_clusters_create();
    json_t *runs = pm_json_array_member(encoded, "processes", error);
    if (!runs ||
        !pm_json_unpack(encoded, "spread", error, "{sF sF}", "sample_squares",
                        &sample_clusters->sample_squares, "capture_squares",
                        &sample_clusters->capture_squares) ||
        !pm_check_real("sample_squares", sample_clusters->sample_squares, 0, PM_MAX_SQUARES,
                       error) ||
        !pm_check_real("capture_squares", sample_clusters->capture_squares, 0, PM_MAX_SQUARES,
                       error))
        return NULL;
    decode_texts(json_object_get(encoded, "engines"), pool, sample_clusters->engines);
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (!decode_run(json_array_get(runs, i), entries, pool, sample_clusters, error))
            return NULL;
    if (entries > 0 && !g_hash_table_find(sample_clusters->runs, has_captures, NULL)) {
        pm_fail(error, PM_ERROR_INVALID, "'spread' has no clusters for the profile's entries");
        return NULL;
    }
    return g_steal_pointer(&sample_clusters);
}
