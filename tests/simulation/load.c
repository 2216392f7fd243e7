/*
 * load URL... [KEY=VALUE...]: uploads the captures of a Fleet, and prints a line of JSON. Each
 * batch is sent on a new connection, and again to the next URL until one takes it.
 */
#include "fleet.h"
#include "settings.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "base/text.h"
#include "net/http_client.h"
#include "protocol/batch.h"

#include <stdio.h>

typedef struct {
    GPtrArray *urls;
    GPtrArray *bodies; /* made beforehand, so that the collector has the processors to itself */
    gint64 *delays;    /* from when each was due until it was acknowledged */
    gint64 start, gap;
    gint next, retries;
} Load;

static gboolean post(const char *url, const GString *body)
{
    static const char *const headers[] = {"Content-Type: application/json",
                                          "Content-Encoding: gzip", NULL};
    g_autoptr(PmHttp) http = pm_http_create(url, &(PmHttpSettings){60 * PM_SECOND});
    g_auto(PmHttpAnswer) answer = {0};
    if (!pm_http_send(http, &(PmHttpRequest){"/v1/batches", headers, body}, &answer, NULL))
        return FALSE;
    if (answer.status != 200 && answer.status != 429 && answer.status != 503)
        g_error("%ld: %s", answer.status, answer.body->str);
    return answer.status == 200;
}

static void *send_batches(void *data)
{
    Load *load = data;
    for (guint at; (at = (guint)g_atomic_int_add(&load->next, 1)) < load->bodies->len;) {
        gint64 due = MAX(load->start + at * load->gap, load->gap > 0 ? 0 : pm_now());
        pm_sleep(MAX(due - pm_now(), 0));
        for (guint turn = at;
             !post(load->urls->pdata[turn % load->urls->len], load->bodies->pdata[at]); turn++) {
            g_atomic_int_inc(&load->retries);
            pm_sleep(100 * PM_MILLISECOND);
        }
        load->delays[at] = pm_now() - due;
    }
    return NULL;
}

static void free_text(void *text)
{
    g_string_free(text, TRUE);
}

static GPtrArray *make_bodies(char **argv, guint first, guint count)
{
    guint instants = (guint)setting(argv, "instants", 1);
    guint each = (guint)setting(argv, "captures_per_batch", 1);
    Fleet *fleet = fleet_create((guint)setting(argv, "containers", 100000),
                                (guint)setting(argv, "stacks", 50000),
                                (gint64)setting(argv, "start", 1790000000) * G_USEC_PER_SEC);
    GPtrArray *bodies = g_ptr_array_new_with_free_func(free_text);
    for (guint done = 0; done < count;) {
        g_autoptr(GPtrArray) captures = pm_capture_list_create();
        while (captures->len < each && done < count)
            g_ptr_array_add(captures, fleet_capture(fleet, first + done++, instants));
        g_autoptr(json_t) batch = pm_batch_encode(captures);
        g_autoptr(GString) text = pm_json_compact(batch);
        g_ptr_array_add(bodies, pm_gzip(text->str, text->len));
    }
    fleet_destroy(fleet);
    return bodies;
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
    guint captures = (guint)setting(argv, "captures", 1000);
    if (urls->len == 0 || captures == 0)
        g_error("usage: load URL... [KEY=VALUE...]");
    g_autoptr(GPtrArray) bodies = make_bodies(argv, (guint)setting(argv, "first", 0), captures);
    g_autofree gint64 *delays = g_new(gint64, bodies->len);
    Load load = {urls, bodies, delays, pm_now(),
                 (gint64)((double)PM_SECOND / setting(argv, "rate", INFINITY))};
    while (threads->len < (guint)setting(argv, "connections", 400))
        g_ptr_array_add(threads, g_thread_new("sender", send_batches, &load));
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    double seconds = (double)(pm_now() - load.start) / PM_SECOND;
    qsort(delays, bodies->len, sizeof *delays, compare_delays);
    gsize bytes = 0, slow = (gsize)bodies->len * 99 / 100;
    for (guint i = 0; i < bodies->len; i++)
        bytes += ((const GString *)bodies->pdata[i])->len;
    printf("{\"batches\": %u, \"samples\": %u, \"bytes\": %zu, \"seconds\": %.3f, \"retries\": %d,"
           " \"p99_seconds\": %.3f}\n",
           bodies->len, captures * FLEET_THREADS, bytes, seconds, load.retries,
           (double)delays[slow] / PM_SECOND);
    return 0;
}
