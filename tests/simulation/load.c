/*
 * load [URL...] [KEY=VALUE...]: uploads the captures of a Fleet, and prints a line of JSON. Each
 * batch is sent on a new connection, and again to the next URL until one takes it. To make
 * batches takes longer than to send them, so with keep=FILE, a later run sends the same ones again.
 * With no URL, it only makes them. With lone=COUNT, each
 * capture keeps only that many samples, in an experiment of its own: e0, e1 and so on.
 */
#include "fleet.h"
#include "post.h"
#include "settings.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "base/text.h"
#include "protocol/batch.h"

#include <stdio.h>

typedef struct {
    GPtrArray *urls;
    GVariant *bodies; /* made beforehand, so that the collector has the processors to itself */
    guint count;
    gint64 *delays; /* from when each was due until it was acknowledged */
    gint64 start, gap;
    gint next, retries;
} Load;

static void *send_batches(void *data)
{
    Load *load = data;
    for (guint at; (at = (guint)g_atomic_int_add(&load->next, 1)) < load->count;) {
        g_autoptr(GVariant) bytes = g_variant_get_child_value(load->bodies, at);
        const GString body = {(char *)g_variant_get_data(bytes), g_variant_get_size(bytes)};
        gint64 due = MAX(load->start + at * load->gap, load->gap > 0 ? 0 : pm_now());
        pm_sleep(MAX(due - pm_now(), 0));
        for (guint turn = at; !post_batch(load->urls->pdata[turn % load->urls->len], &body);
             turn++) {
            g_atomic_int_inc(&load->retries);
            pm_sleep(100 * PM_MILLISECOND);
        }
        load->delays[at] = pm_now() - due;
    }
    return NULL;
}

static guint64 count_samples(const GPtrArray *captures)
{
    guint64 count = 0;
    for (guint i = 0; i < captures->len; i++) {
        const GArray *samples = ((const PmCapture *)captures->pdata[i])->samples;
        for (guint k = 0; k < samples->len; k++)
            count += g_array_index(samples, PmSample, k).count;
    }
    return count;
}

static void make_lone(PmCapture *capture, guint number, guint samples, PmPool *pool)
{
    g_autofree char *id = g_strdup_printf("e%u", number);
    g_array_set_size(capture->samples, MIN(capture->samples->len, samples));
    g_array_set_size(capture->usage, 0);
    for (guint i = 0; i < capture->samples->len; i++)
        g_array_index(capture->samples, PmSample, i).experiments = pm_pool_text(pool, id);
}

/* The samples and bytes of all batches, and each one's body. */
#define BATCHES "(ttaay)"

static GVariant *make_batches(char **argv)
{
    guint first = (guint)setting(argv, "first", 0), count = (guint)setting(argv, "captures", 1000);
    guint64 samples = 0, bytes = 0;
    guint instants = (guint)setting(argv, "instants", 1);
    guint each = (guint)setting(argv, "captures_per_batch", 1);
    guint lone = (guint)setting(argv, "lone", 0);
    g_autoptr(PmPool) pool = pm_pool_create();
    Fleet *fleet =
        fleet_create((guint)setting(argv, "containers", 100000),
                     (guint)setting(argv, "services", 1), (guint)setting(argv, "stacks", 50000),
                     (gint64)setting(argv, "start", 1790000000) * G_USEC_PER_SEC);
    GVariantBuilder bodies;
    g_variant_builder_init(&bodies, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    for (guint done = 0; done < count;) {
        g_autoptr(GPtrArray) captures = pm_capture_list_create();
        while (captures->len < each && done < count)
            g_ptr_array_add(captures, fleet_capture(fleet, first + done++, instants));
        for (guint i = 0; lone > 0 && i < captures->len; i++)
            make_lone(captures->pdata[i], done - captures->len + i, lone, pool);
        samples += count_samples(captures);
        g_autoptr(json_t) batch = pm_batch_encode(captures);
        g_autoptr(GString) text = pm_json_compact(batch);
        g_autoptr(GString) body = (each > 1 ? pm_gzip_quickly : pm_gzip)(text->str, text->len);
        g_variant_builder_add_value(
            &bodies, g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, body->str, body->len, 1));
        bytes += body->len;
    }
    fleet_destroy(fleet);
    return g_variant_ref_sink(g_variant_new(BATCHES, samples, bytes, &bodies));
}

/* `prefix` is a key and its equals sign. */
static const char *text_setting(char **argv, const char *prefix)
{
    const char *text = NULL;
    for (char **word = argv; *word; word++)
        text = g_str_has_prefix(*word, prefix) ? *word + strlen(prefix) : text;
    return text;
}

static GVariant *get_batches(char **argv)
{
    const char *path = text_setting(argv, "keep=");
    char *data;
    gsize size;
    if (path && g_file_get_contents(path, &data, &size, NULL))
        return g_variant_ref_sink(
            g_variant_new_from_data(G_VARIANT_TYPE(BATCHES), data, size, TRUE, g_free, data));
    GVariant *batches = make_batches(argv);
    if (path && !g_file_set_contents(path, g_variant_get_data(batches),
                                     (gssize)g_variant_get_size(batches), NULL))
        g_error("cannot write %s", path);
    return batches;
}

static int compare_delays(const void *a, const void *b)
{
    return PM_COMPARE(*(const gint64 *)a, *(const gint64 *)b);
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) urls = g_ptr_array_new(), threads = g_ptr_array_new();
    for (int i = 1; i < argc && g_str_has_prefix(argv[i], "http"); i++)
        g_ptr_array_add(urls, argv[i]);
    if (setting(argv, "captures", 1) < 1)
        g_error("usage: load [URL...] [KEY=VALUE...]");
    g_autoptr(GVariant) batches = get_batches(argv), bodies = NULL;
    if (urls->len == 0)
        return 0;
    guint64 samples, bytes;
    g_variant_get(batches, "(tt@aay)", &samples, &bytes, &bodies);
    guint count = (guint)g_variant_n_children(bodies);
    g_autofree gint64 *delays = g_new(gint64, count);
    Load load = {urls,   bodies,   count,
                 delays, pm_now(), (gint64)((double)PM_SECOND / setting(argv, "rate", INFINITY))};
    while (threads->len < (guint)setting(argv, "connections", 400))
        g_ptr_array_add(threads, g_thread_new("sender", send_batches, &load));
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    double seconds = (double)(pm_now() - load.start) / PM_SECOND;
    qsort(delays, count, sizeof *delays, compare_delays);
    gsize slow = (gsize)count * 99 / 100;
    printf("{\"batches\": %u, \"samples\": %lu, \"bytes\": %lu, \"seconds\": %.3f, \"retries\": %d,"
           " \"p99_seconds\": %.3f}\n",
           count, samples, bytes, seconds, load.retries, (double)delays[slow] / PM_SECOND);
    return 0;
}
