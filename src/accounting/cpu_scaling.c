#include "accounting/cpu_scaling.h"

#include "base/clock.h"

#include <math.h>

/* The key of the threads that came or went. No other has a digit. */
#define TRANSIENT "0"

enum {
    SEVERAL = 8,
    PATIENCE = 6, /* a sampled pool uses this many samples' worth with none once in 400 times */
    MOST_SCALE = 4,
};

typedef struct {
    double seconds;                 /* used, and not yet given to a sample */
    double payments, usual_samples; /* of the spans that had samples: how many, and their mean */
    /* Only within a span. */
    const char *name;
    double samples, weight;
    double scale;
    gboolean has_threads;
} Pool;

struct PmCpuScaling {
    GHashTable *pools; /* by key */
};

typedef struct {
    const char *name;
    double samples, weight;
    Pool alone, *pool;
} Thread;

static Pool *pool_of(PmCpuScaling *scaling, const char *key)
{
    if (!g_hash_table_contains(scaling->pools, key))
        g_hash_table_insert(scaling->pools, g_strdup(key), g_new0(Pool, 1));
    return g_hash_table_lookup(scaling->pools, key);
}

PmCpuScaling *pm_cpu_scaling_create(json_t *encoded)
{
    PmCpuScaling *scaling = g_new(PmCpuScaling, 1);
    scaling->pools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const char *key;
    json_t *figures;
    json_object_foreach (encoded, key, figures) {
        Pool *pool = pool_of(scaling, key);
        json_unpack(figures, "[FFF]", &pool->seconds, &pool->payments, &pool->usual_samples);
    }
    return scaling;
}

void pm_cpu_scaling_destroy(PmCpuScaling *scaling)
{
    g_hash_table_unref(scaling->pools);
    g_free(scaling);
}

static void encode_pool(void *key, void *value, void *encoded)
{
    const Pool *pool = value;
    json_object_set_new(encoded, key,
                        json_pack("[fff]", pool->seconds, pool->payments, pool->usual_samples));
}

json_t *pm_cpu_scaling_to_json(const PmCpuScaling *scaling)
{
    json_t *encoded = json_object();
    g_hash_table_foreach(scaling->pools, encode_pool, encoded);
    return encoded;
}

gboolean pm_unsampled_is_notable(double seconds, double all, double sample)
{
    const double notable = 0.005;
    return seconds > sample / 2 && seconds > notable * all;
}

static double worth_of(const PmCapture *capture)
{
    return pm_sample_seconds(capture->period, capture->weight);
}

/* Thread, by ID. */
static GHashTable *count_samples(const GPtrArray *captures)
{
    GHashTable *threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        for (guint k = 0; k < capture->samples->len; k++) {
            const PmSample *sample = &g_array_index(capture->samples, PmSample, k);
            Thread *thread = g_hash_table_lookup(threads, GINT_TO_POINTER(sample->tid));
            if (!thread)
                g_hash_table_insert(threads, GINT_TO_POINTER(sample->tid),
                                    thread = g_new0(Thread, 1));
            thread->name = sample->name;
            /* A burst counts as one capture, of the mean number of running threads. */
            double part = sample->state == PM_STATE_RUNNING ? 1.0 / capture->instants : 0;
            thread->samples += part;
            thread->weight += part * worth_of(capture);
        }
    }
    return threads;
}

static Pool *pool_named(PmCpuScaling *scaling, const char *name)
{
    g_autoptr(GString) key = g_string_new(NULL);
    for (const char *at = name; *at; at++)
        if (!g_ascii_isdigit(*at))
            g_string_append_c(key, *at);
    Pool *pool = pool_of(scaling, key->str);
    pool->has_threads = TRUE;
    pool->name = !pool->name || g_strcmp0(name, pool->name) < 0 ? name : pool->name;
    return pool;
}

/* Returns the seconds that are the thread's own, or its named pool's. */
static double enrol(PmCpuScaling *scaling, const PmSpan *span, int tid, Thread *thread,
                    double worth)
{
    const PmThreadCounters *before = pm_counters_thread(span->before, tid),
                           *after = pm_counters_thread(span->after, tid);
    gboolean is_old = before && after && before->cpu <= after->cpu;
    double seconds = after ? (double)(after->cpu - (is_old ? before->cpu : 0)) / PM_SECOND : 0;
    if (seconds >= SEVERAL * worth && thread->samples > 0 && span->captures->len >= SEVERAL &&
        seconds <= MOST_SCALE * thread->weight)
        thread->pool = &thread->alone;
    else
        thread->pool = is_old ? pool_named(scaling, thread->name) : pool_of(scaling, TRANSIENT);
    thread->pool->samples += thread->samples;
    thread->pool->weight += thread->weight;
    thread->alone.scale = thread->weight > 0 ? seconds / thread->weight : 0;
    if (!is_old && thread->pool != &thread->alone)
        return 0;
    thread->pool->seconds += seconds;
    return seconds;
}

/*
 * In a span of one capture, a sample must be worth the same however many threads ran with it, or a
 * thread that never rests would take a part of the others' time. And since gaps differ much, an old
 * pool spreads its time over its next few samples, which holds back 1% of it at most.
 */
static double due_in_short_span(Pool *pool)
{
    const double most_spread = 3, memory = 16;
    double usual = pool->usual_samples > 0 ? pool->usual_samples : pool->samples;
    pool->usual_samples = usual + (pool->samples - usual) / fmin(pool->payments + 1, memory);
    return fmin(pool->seconds * pool->samples / usual /
                    (1 + fmin(pool->payments / 100, most_spread)),
                pool->seconds + pool->weight);
}

/* Sets the pool's scale, and returns the seconds that it gives up as unsampled. */
static double pay(Pool *pool, const PmSpan *span, gboolean is_transient, double worth)
{
    /* The kernel adds a running thread's time only at a tick, so a sample can come first. */
    const double least_scale = 0.01;
    gboolean is_short = span->captures->len < SEVERAL && !span->is_last;
    if (pool->samples > 0) {
        double due = is_short ? due_in_short_span(pool) : pool->seconds;
        due = CLAMP(due, least_scale * pool->weight, MOST_SCALE * pool->weight + PATIENCE * worth);
        pool->scale = due / pool->weight;
        pool->seconds -= due;
        pool->payments++;
    }
    gboolean is_hopeless = span->is_last || (is_transient && pool->payments == 0);
    double kept = is_hopeless ? 0
                              : (PATIENCE + fmin(pool->payments / 25, 2 * PATIENCE)) *
                                    fmax(pool->usual_samples, 1) * worth;
    return pm_unsampled_is_notable(pool->seconds - kept,
                                   span->is_last ? (double)span->after->cpu / PM_SECOND : 0, worth)
               ? pool->seconds - kept
               : 0;
}

/* A pool whose threads have gone leaves its time to the transient one. */
static gboolean drop_if_empty(void *key G_GNUC_UNUSED, void *value, void *transient)
{
    const Pool *pool = value;
    gboolean is_empty = pool != transient && !pool->has_threads;
    ((Pool *)transient)->seconds += is_empty ? pool->seconds : 0;
    return is_empty;
}

static void set_samples(const GPtrArray *captures, GHashTable *threads)
{
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        for (guint k = 0; k < capture->samples->len; k++) {
            PmSample *sample = &g_array_index(capture->samples, PmSample, k);
            const Thread *thread = g_hash_table_lookup(threads, GINT_TO_POINTER(sample->tid));
            if (sample->state == PM_STATE_RUNNING && sample->count > 0)
                sample->cpu =
                    pm_capture_sample_seconds(capture, sample->state) * thread->pool->scale;
        }
    }
}

void pm_cpu_scaling_apply(PmCpuScaling *scaling, const PmSpan *span)
{
    PmCapture *last = span->captures->pdata[span->captures->len - 1];
    /* What a sample stands for: more, if captures came late. */
    double worth = fmax(worth_of(last), (double)(span->after->time - span->before->time) /
                                            PM_SECOND / span->captures->len);
    g_autoptr(GHashTable) threads = count_samples(span->captures);
    Pool *transient = pool_of(scaling, TRANSIENT);
    transient->seconds += (double)(span->after->cpu - span->before->cpu) / PM_SECOND;
    GHashTableIter next;
    g_hash_table_iter_init(&next, threads);
    for (void *tid, *thread; g_hash_table_iter_next(&next, &tid, &thread);) {
        double own = enrol(scaling, span, GPOINTER_TO_INT(tid), thread, worth);
        transient->seconds -= own;
    }
    g_hash_table_foreach_remove(scaling->pools, drop_if_empty, transient);
    g_autoptr(GList) pools = g_hash_table_get_values(scaling->pools);
    for (const GList *at = pools; at; at = at->next) {
        Pool *pool = at->data;
        double unsampled = pay(pool, span, pool == transient, worth);
        pool->seconds -= unsampled;
        if (unsampled == 0)
            continue;
        PmSample sample =
            pm_sample_unsampled(span->pool, pool->name ?: pm_pool_text(span->pool, PM_UNSAMPLED),
                                pm_pool_text(span->pool, span->after->experiments), unsampled);
        g_array_append_val(last->samples, sample);
    }
    set_samples(span->captures, threads);
    for (const GList *at = pools; at; at = at->next) {
        Pool *pool = at->data;
        *pool = (Pool){pool->seconds, pool->payments, pool->usual_samples};
    }
}
