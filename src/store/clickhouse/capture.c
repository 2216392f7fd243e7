/* The order is that of columns.h, and the types are those of share/schema/clickhouse-*.sql. */
#include "store/clickhouse/capture.h"

#include "base/text.h"
#include "profile/cpu_timeline.h"
#include "profile/sample_clusters.h"
#include "store/clickhouse/rows.h"
#include "store/clickhouse/sql.h"

enum { WIDE = sizeof(gint64), NARROW = sizeof(guint32) };

/* A Nested column is one array for each of its fields. */
#define PUT_ARRAY(out, items, Type, put)                                                           \
    do {                                                                                           \
        pm_ch_put_length(out, (items)->len);                                                       \
        for (guint index = 0; index < (items)->len; index++) {                                     \
            const Type *item = &g_array_index(items, Type, index);                                 \
            put;                                                                                   \
        }                                                                                          \
    } while (0)

static void put_stack(GString *out, const PmStack *stack, GHashTable *stacks)
{
    pm_ch_put_integer(out, pm_stack_id(stack), WIDE);
    g_hash_table_insert(stacks, GSIZE_TO_POINTER(pm_stack_id(stack)), (void *)stack);
}

static void put_origin(GString *out, const PmOrigin *origin)
{
    pm_ch_put_integer(out, origin->id, WIDE);
    pm_ch_put_integer(out, pm_origin_label_id(origin, "host"), WIDE);
    pm_ch_put_integer(out, pm_origin_label_id(origin, "service"), WIDE);
    pm_ch_put_integer(out, origin->pid, WIDE);
    pm_ch_put_text(out, origin->program);
    pm_ch_put_length(out, json_object_size(origin->labels));
    const char *key;
    json_t *value;
    json_object_foreach (origin->labels, key, value) {
        g_autofree char *label = g_strconcat(key, "=", json_string_value(value), NULL);
        pm_ch_put_text(out, label);
    }
}

typedef struct {
    const char *experiments;
    gint64 running, waiting;
} Sums;

static void put_sets(GString *out, const GArray *samples)
{
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(Sums));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->len; i++) {
        const PmSample *sample = &g_array_index(samples, PmSample, i);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, sample->experiments));
        if (place == 0) {
            place = g_array_append_val(sets, (Sums){sample->experiments})->len;
            g_hash_table_insert(places, (void *)sample->experiments, GUINT_TO_POINTER(place));
        }
        Sums *sums = &g_array_index(sets, Sums, place - 1);
        *(sample->state == PM_STATE_RUNNING ? &sums->running : &sums->waiting) += sample->count;
    }
    PUT_ARRAY(out, sets, Sums, pm_ch_put_text(out, item->experiments));
    PUT_ARRAY(out, sets, Sums, pm_ch_put_integer(out, item->running, WIDE));
    PUT_ARRAY(out, sets, Sums, pm_ch_put_integer(out, item->waiting, WIDE));
}

static void put_samples(GString *out, const GArray *all, gboolean running, GHashTable *stacks)
{
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(PmSample));
    for (guint i = 0; i < all->len; i++)
        if ((g_array_index(all, PmSample, i).state == PM_STATE_RUNNING) == running)
            g_array_append_val(samples, g_array_index(all, PmSample, i));
    PUT_ARRAY(out, samples, PmSample, put_stack(out, item->stack, stacks));
    PUT_ARRAY(out, samples, PmSample, pm_ch_put_integer(out, item->count, NARROW));
    PUT_ARRAY(out, samples, PmSample, pm_ch_put_text(out, item->name));
    PUT_ARRAY(out, samples, PmSample, pm_ch_put_text(out, item->experiments));
    PUT_ARRAY(out, samples, PmSample, pm_ch_put_integer(out, item->state, 1));
}

static int compare_allocations(const void *a, const void *b)
{
    return PM_COMPARE(pm_stack_id(((const PmAllocation *)a)->stack),
                      pm_stack_id(((const PmAllocation *)b)->stack));
}

/* With each stack once, as in SQLite. */
static GArray *merged_allocations(const PmHeapDump *dump)
{
    GArray *merged = g_array_new(FALSE, FALSE, sizeof(PmAllocation));
    if (!dump)
        return merged;
    g_autoptr(GArray) sorted = g_array_copy(dump->allocations);
    g_array_sort(sorted, compare_allocations);
    for (guint i = 0; i < sorted->len; i++) {
        const PmAllocation *live = &g_array_index(sorted, PmAllocation, i);
        if (i == 0 || live[-1].stack != live->stack)
            g_array_append_val(merged, (PmAllocation){live->stack});
        PmAllocation *sum = &g_array_index(merged, PmAllocation, merged->len - 1);
        sum->objects = MIN(sum->objects + live->objects, PM_MAX_LIVE);
        sum->bytes = MIN(sum->bytes + live->bytes, PM_MAX_LIVE);
    }
    return merged;
}

static void put_dump(GString *out, const PmHeapDump *dump, GHashTable *stacks)
{
    g_autoptr(GArray) live = merged_allocations(dump);
    pm_ch_put_integer(out, dump ? dump->sample_bytes : 0, WIDE);
    pm_ch_put_text(out, dump ? dump->experiments : NULL);
    PUT_ARRAY(out, live, PmAllocation, put_stack(out, item->stack, stacks));
    PUT_ARRAY(out, live, PmAllocation, pm_ch_put_integer(out, item->objects, WIDE));
    PUT_ARRAY(out, live, PmAllocation, pm_ch_put_integer(out, item->bytes, WIDE));
}

static void put_accounting(GString *out, const PmCapture *capture)
{
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(PmSample));
    for (guint i = 0; i < capture->samples->len; i++)
        if (g_array_index(capture->samples, PmSample, i).state == PM_STATE_RUNNING)
            g_array_append_val(running, g_array_index(capture->samples, PmSample, i));
    PUT_ARRAY(out, running, PmSample,
              pm_ch_put_integer(out, pm_stack_outline_id(item->stack), WIDE));
    PUT_ARRAY(out, running, PmSample, pm_ch_put_real(out, item->cpu));
    PUT_ARRAY(out, capture->usage, PmUsageRow, pm_ch_put_text(out, item->experiments));
    for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++)
        PUT_ARRAY(out, capture->usage, PmUsageRow, pm_ch_put_real(out, item->usage.figure[i]));
}

static void put_waits(GString *out, GArray *lock_samples, GHashTable *stacks)
{
    g_autoptr(GArray) waits =
        lock_samples ? g_array_ref(lock_samples) : g_array_new(FALSE, FALSE, sizeof(PmLockSample));
    pm_ch_put_integer(out, lock_samples != NULL, 1);
    PUT_ARRAY(out, waits, PmLockSample, put_stack(out, item->waiter, stacks));
    PUT_ARRAY(out, waits, PmLockSample, put_stack(out, item->holder, stacks));
    PUT_ARRAY(out, waits, PmLockSample, pm_ch_put_integer(out, item->count, NARROW));
    PUT_ARRAY(out, waits, PmLockSample, pm_ch_put_text(out, item->thread));
    PUT_ARRAY(out, waits, PmLockSample, pm_ch_put_text(out, item->experiments));
    PUT_ARRAY(out, waits, PmLockSample, pm_ch_put_integer(out, item->kind, 1));
    PUT_ARRAY(out, waits, PmLockSample, pm_ch_put_integer(out, item->is_deadlocked, 1));
}

void pm_ch_put_capture(GString *out, const PmCapture *capture, GHashTable *stacks)
{
    pm_ch_put_integer(out, capture->time_us / PM_CH_DAY_US, NARROW);
    pm_ch_put_integer(out, capture->time_us, WIDE);
    put_origin(out, capture->origin);
    pm_ch_put_text(out, capture->engine);
    pm_ch_put_integer(out, pm_microseconds(capture->pause), WIDE);
    pm_ch_put_integer(out, pm_microseconds(capture->period), WIDE);
    pm_ch_put_real(out, capture->weight);
    pm_ch_put_real(out, pm_sample_seconds(capture->period, capture->weight));
    pm_ch_put_integer(out, pm_capture_slot(capture), 1);
    pm_ch_put_text(out, capture->heap.allocator);
    int figures = pm_heap_figures_used(capture->heap.figure);
    pm_ch_put_integer(out, figures, 1);
    pm_ch_put_length(out, (gsize)figures);
    for (int i = 0; i < figures; i++)
        pm_ch_put_integer(out, capture->heap.figure[i], WIDE);
    put_sets(out, capture->samples);
    put_samples(out, capture->samples, TRUE, stacks);
    put_samples(out, capture->samples, FALSE, stacks);
    put_dump(out, capture->dump, stacks);
    pm_ch_put_integer(out, capture->instants, NARROW);
    put_accounting(out, capture);
    put_waits(out, capture->lock_samples, stacks);
    g_autoptr(GArray) cpu = pm_capture_cpu_by_set(capture);
    PUT_ARRAY(out, cpu, PmUsageRow, pm_ch_put_text(out, item->experiments));
    PUT_ARRAY(out, cpu, PmUsageRow, pm_ch_put_real(out, item->usage.figure[PM_USAGE_CPU]));
    pm_ch_put_integer(out, g_get_real_time(), WIDE);
}
