#include "profile/sample_clusters.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

enum { LEAST_TO_COMPACT = 4096 };

static void cluster_destroy(void *data)
{
    g_autofree PmCluster *cluster = data;
    g_array_unref(cluster->cells);
}

static void run_destroy(void *data)
{
    g_autofree PmRun *run = data;
    g_hash_table_unref(run->experiment_sets);
    g_hash_table_unref(run->clusters);
}

PmSampleClusters *pm_sample_clusters_create(void)
{
    PmSampleClusters *sample_clusters = g_new(PmSampleClusters, 1);
    *sample_clusters =
        (PmSampleClusters){g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, run_destroy),
                           g_hash_table_new(NULL, NULL)};
    return sample_clusters;
}

void pm_sample_clusters_destroy(PmSampleClusters *sample_clusters)
{
    g_hash_table_unref(sample_clusters->runs);
    g_hash_table_unref(sample_clusters->engines);
    g_free(sample_clusters);
}

PmRun *pm_sample_clusters_run(PmSampleClusters *sample_clusters, PmId id)
{
    PmRun *run = g_hash_table_lookup(sample_clusters->runs, &id);
    if (!run) {
        run = g_new(PmRun, 1);
        *run = (PmRun){id, .first_us = G_MAXINT64, .experiment_sets = g_hash_table_new(NULL, NULL),
                       .clusters = g_hash_table_new_full(NULL, NULL, NULL, cluster_destroy)};
        g_hash_table_insert(sample_clusters->runs, &run->id, run);
    }
    return run;
}

PmCluster *pm_run_cluster(PmRun *run, guint slot)
{
    PmCluster *cluster = g_hash_table_lookup(run->clusters, GUINT_TO_POINTER(slot));
    if (!cluster) {
        cluster = g_new(PmCluster, 1);
        *cluster = (PmCluster){slot, .cells = g_array_new(FALSE, FALSE, sizeof(PmCell))};
        g_hash_table_insert(run->clusters, GUINT_TO_POINTER(slot), cluster);
    }
    return cluster;
}

static int compare_runs(const void *a, const void *b)
{
    return PM_COMPARE(((const PmRun *)a)->id, ((const PmRun *)b)->id);
}

GList *pm_sample_clusters_runs(const PmSampleClusters *sample_clusters)
{
    GList *runs = sample_clusters ? g_hash_table_get_values(sample_clusters->runs) : NULL;
    return g_list_sort(runs, compare_runs);
}

static int compare_clusters(const void *a, const void *b)
{
    return PM_COMPARE(((const PmCluster *)a)->slot, ((const PmCluster *)b)->slot);
}

GList *pm_run_clusters(const PmRun *run)
{
    return g_list_sort(g_hash_table_get_values(run->clusters), compare_clusters);
}

guint pm_capture_slot(const PmCapture *capture)
{
    /* Evenly spaced times must not fill the slots evenly, or clusters would look too alike. */
    guint64 time_us = (guint64)capture->time_us, bits = time_us;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 32) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    /* A stretch is 32 to 64 captures, and half a second at least. */
    const guint least_bits = 19;
    guint64 period_us = (guint64)(capture->period / PM_MICROSECOND);
    guint64 stretch =
        (time_us >> MAX(g_bit_storage(32 * period_us), least_bits)) + (guint64)capture->origin->id;
    return (guint)((stretch * PM_STRETCH_SLOTS + (bits >> 40) % PM_STRETCH_SLOTS) % PM_SLOTS);
}

static PmRun *note_process(PmSampleClusters *sample_clusters, const PmCapture *capture)
{
    PmRun *run = pm_sample_clusters_run(sample_clusters, capture->origin->id);
    if (g_hash_table_size(run->clusters) == 0) {
        run->host = pm_origin_label_id(capture->origin, "host");
        run->service = pm_origin_label_id(capture->origin, "service");
    }
    run->first_us = MIN(run->first_us, capture->time_us);
    run->last_us = MAX(run->last_us, capture->time_us);
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++) {
        if (capture->heap.figure[i] != PM_UNKNOWN) {
            run->heap_sum[i] += (double)capture->heap.figure[i];
            run->heap_count[i]++;
        }
    }
    return run;
}

PmCluster *pm_sample_clusters_add_capture(PmSampleClusters *sample_clusters,
                                          const PmCapture *capture)
{
    PmRun *run = note_process(sample_clusters, capture);
    const char *last_set = NULL;
    for (guint i = 0; i < capture->samples->len; i++) {
        const char *set = g_array_index(capture->samples, PmSample, i).experiments;
        if (set && set != last_set)
            g_hash_table_add(run->experiment_sets, (void *)set);
        last_set = set;
    }
    if (capture->engine)
        g_hash_table_add(sample_clusters->engines, (void *)capture->engine);
    PmCluster *cluster = pm_run_cluster(run, pm_capture_slot(capture));
    cluster->weight += pm_sample_seconds(capture->period, capture->weight);
    return cluster;
}

PmCluster *pm_sample_clusters_add_dump(PmSampleClusters *sample_clusters, const PmCapture *capture,
                                       PmDumpPlace place)
{
    PmRun *run = note_process(sample_clusters, capture);
    g_hash_table_add(run->experiment_sets, (void *)capture->dump->experiments);
    PmCluster *cluster = pm_run_cluster(
        run, (guint)((guint64)place.index * MIN(place.count, PM_DUMP_SLOTS) / place.count));
    cluster->weight += 1.0 / place.lineage_count;
    return cluster;
}

void pm_sample_clusters_scale(PmSampleClusters *sample_clusters, double factor)
{
    sample_clusters->sample_squares *= factor * factor;
    sample_clusters->capture_squares *= factor * factor;
    g_autoptr(GList) runs = g_hash_table_get_values(sample_clusters->runs);
    for (const GList *run = runs; run; run = run->next) {
        g_autoptr(GList) clusters = g_hash_table_get_values(((PmRun *)run->data)->clusters);
        for (const GList *at = clusters; at; at = at->next) {
            GArray *cells = ((PmCluster *)at->data)->cells;
            for (guint i = 0; i < cells->len; i++)
                g_array_index(cells, PmCell, i).value *= factor;
        }
    }
}

void pm_cluster_add(PmCluster *cluster, guint entry, double value)
{
    g_array_append_val(cluster->cells, ((PmCell){entry, value}));
    if (cluster->cells->len > 2 * MAX(cluster->compact_length, LEAST_TO_COMPACT))
        pm_cluster_compact(cluster);
}

static int compare_cells(const void *a, const void *b)
{
    return PM_COMPARE(((const PmCell *)a)->entry, ((const PmCell *)b)->entry);
}

/* A radix sort. It is stable, so that an entry's values are added in the order that they came. */
static void sort_cells(GArray *array)
{
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    guint count = array->len, bits = 0;
    if (count < DIGITS / 4) {
        g_array_sort(array, compare_cells);
        return;
    }
    g_autofree PmCell *spare = g_new(PmCell, count);
    PmCell *from = (PmCell *)array->data, *to = spare;
    for (guint i = 0; i < count; i++)
        bits |= from[i].entry;
    for (guint shift = 0; shift < g_bit_storage(bits); shift += DIGIT_BITS) {
        guint starts[DIGITS + 1] = {0};
        for (guint i = 0; i < count; i++)
            starts[(from[i].entry >> shift) % DIGITS + 1]++;
        for (guint digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (guint i = 0; i < count; i++)
            to[starts[(from[i].entry >> shift) % DIGITS]++] = from[i];
        PmCell *sorted = to;
        to = from;
        from = sorted;
    }
    if (from == spare)
        memcpy(array->data, spare, count * sizeof *spare);
}

void pm_cluster_compact(PmCluster *cluster)
{
    PmCell *cells = (PmCell *)cluster->cells->data;
    guint ordered = 1;
    while (ordered < cluster->cells->len && cells[ordered - 1].entry <= cells[ordered].entry)
        ordered++;
    if (ordered < cluster->cells->len)
        sort_cells(cluster->cells);
    guint kept = 0;
    for (guint i = 0; i < cluster->cells->len; i++) {
        if (kept > 0 && cells[kept - 1].entry == cells[i].entry)
            cells[kept - 1].value += cells[i].value;
        else
            cells[kept++] = cells[i];
    }
    g_array_set_size(cluster->cells, cluster->compact_length = kept);
}

void pm_sample_clusters_renumber(PmSampleClusters *sample_clusters, const guint *new_index,
                                 gboolean keeps_usage)
{
    g_autoptr(GList) runs = pm_sample_clusters_runs(sample_clusters);
    for (const GList *run = runs; run; run = run->next) {
        g_autoptr(GList) clusters = pm_run_clusters(run->data);
        for (const GList *at = clusters; at; at = at->next) {
            PmCluster *cluster = at->data;
            PmCell *cells = (PmCell *)cluster->cells->data;
            guint kept = 0;
            for (guint i = 0; i < cluster->cells->len; i++)
                if (new_index[cells[i].entry] != G_MAXUINT)
                    cells[kept++] = (PmCell){new_index[cells[i].entry], cells[i].value};
            g_array_set_size(cluster->cells, kept);
            pm_cluster_compact(cluster);
            if (!keeps_usage)
                cluster->usage = (PmUsage){0};
        }
    }
}
