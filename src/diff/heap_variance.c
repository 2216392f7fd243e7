#include "diff/heap_variance.h"

#include "profile/service_aggregate.h"

#include <math.h>

enum { LEAST_STRETCHES = 3 };

typedef struct {
    guint count;
    double dumps[PM_DUMP_SLOTS]; /* each one's part of the process's */
    double base[PM_DUMP_SLOTS];
} Stretches;

/* The variance about the line of least squares. `ratio` is what each stretch gives of a feature. */
static double variance_of(const Stretches *stretches, const double *ratio)
{
    double count = stretches->count, all = 0, base = 0;
    for (guint i = 0; i < stretches->count; i++) {
        all += ratio[i];
        base += stretches->base[i];
    }
    if (all == 0 || base == 0)
        return 0;
    double sum = 0, squares = 0, tilt = 0;
    for (guint i = 0; i < stretches->count; i++) {
        double level = (ratio[i] - all / base * stretches->base[i]) / stretches->dumps[i];
        sum += level;
        squares += level * level;
        tilt += level * (i - (count - 1) / 2);
    }
    double line = sum * sum / count + tilt * tilt / (count * (count * count - 1) / 12);
    return fmax(squares - line, 0) / (count - 2);
}

static void add_process(const PmDesign *design, const PmFeatures *features, const GPtrArray *parts,
                        PmHeapVariance *heap_variances)
{
    Stretches stretches = {0};
    g_autofree double *ratios = g_new0(double, (gsize)features->count *PM_DUMP_SLOTS);
    for (; stretches.count < MIN(parts->len, PM_DUMP_SLOTS); stretches.count++) {
        const PmPart *part = parts->pdata[stretches.count];
        stretches.dumps[stretches.count] = part->cluster->weight;
        stretches.base[stretches.count] = part->base;
        for (guint i = 0; i < part->cluster->cells->len; i++) {
            const PmCell *cell = &g_array_index(part->cluster->cells, PmCell, i);
            const guint *end, *at = pm_features_of(features, part->side, cell->entry, &end);
            for (; at < end; at++)
                ratios[(gsize)*at * PM_DUMP_SLOTS + stretches.count] +=
                    cell->value / design->base[part->side];
        }
    }
    for (gsize i = 0; i < features->count; i++) {
        double variance = variance_of(&stretches, ratios + i * PM_DUMP_SLOTS);
        heap_variances[i].variance += variance;
        heap_variances[i].uncertainty += variance * variance / (stretches.count - 2);
    }
}

static gboolean is_one_process(const GPtrArray *parts)
{
    for (guint i = 1; i < parts->len; i++)
        if (((const PmPart *)parts->pdata[i])->run != ((const PmPart *)parts->pdata[0])->run)
            return FALSE;
    return TRUE;
}

/* A list of each service's PmPart. They stay in the order of their slots, which is that of time. */
static GHashTable *parts_by_service(const PmDesign *design, int side)
{
    GHashTable *services =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < design->captures.parts->len; i++) {
        PmPart *part = &g_array_index(design->captures.parts, PmPart, i);
        if (part->side != side || pm_run_is_aggregate(part->run))
            continue;
        if (!g_hash_table_contains(services, &part->run->service))
            g_hash_table_insert(services, (void *)&part->run->service, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(services, &part->run->service), part);
    }
    return services;
}

PmHeapVariance *pm_heap_variances_measure(const PmDesign *design, const PmFeatures *features)
{
    PmHeapVariance *heap_variances = g_new0(PmHeapVariance, features->count);
    for (int side = 0; side < PM_SIDES; side++) {
        g_autoptr(GHashTable) services = parts_by_service(design, side);
        g_autoptr(GList) lists = g_hash_table_get_values(services);
        for (const GList *at = lists; at; at = at->next) {
            const GPtrArray *parts = at->data;
            if (parts->len >= LEAST_STRETCHES && is_one_process(parts))
                add_process(design, features, parts, heap_variances);
        }
    }
    return heap_variances;
}
