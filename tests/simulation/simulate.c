/*
 * simulate PLACE TRIALS [KEY=VALUE...]: diffs seeded runs of a World, and prints a line of JSON for
 * each. PLACE is "memory", the path of a store, or the URL of a collector to upload to and ask.
 */
#include "profile/service_aggregate.h"
#include "protocol/batch.h"
#include "render/diff_json.h"
#include "settings.h"
#include "store/sqlite/write.h"
#include "upload/client.h"
#include "upload/reader.h"
#include "world.h"

#include "base/clock.h"

#include <stdio.h>

typedef struct {
    PmPool *pool;
    PmStore *store;
    PmClient *client;
    PmProfile *profile[PM_SIDES];
} Trial;

static GError *error;

static void must(gboolean condition)
{
    if (!condition)
        g_error("%s", error->message);
}

static void take(const GPtrArray *captures, void *data)
{
    Trial *trial = data;
    if (trial->store) {
        must(pm_store_add(trial->store, captures, NULL, &error));
    } else if (trial->client) {
        g_autoptr(json_t) batch = pm_batch_encode(captures);
        g_autoptr(json_t) answer = pm_client_post(trial->client, "/v1/batches", batch, &error);
        must(answer != NULL);
    }
    for (guint i = 0; !trial->store && !trial->client && i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        int side = *g_array_index(capture->samples, PmSample, 0).experiments - 'A';
        pm_profile_add_capture(trial->profile[side], capture, PM_GROUP_NONE, trial->pool);
    }
}

static void report(const PmDiff *diff)
{
    guint significant = 0, causes = 0;
    g_autoptr(json_t) line = NULL;
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        significant += function->total.significant || function->self.significant;
        causes += function->is_cause;
        if (g_str_equal(function->name, "suspect"))
            line = json_pack("{so si sb}", "suspect", pm_change_to_json(&function->total), "rank",
                             i, "blamed", function->is_cause);
    }
    line = line ? line : json_object();
    json_object_set_new(line, "total", pm_change_to_json(&diff->total));
    json_object_set_new(line, "significant", json_integer(significant));
    json_object_set_new(line, "causes", json_integer(causes));
    g_autoptr(GString) text = pm_json_compact(line);
    puts(text->str);
}

static void run_trial(const World *world, guint32 seed, const char *place, PmNormalization how)
{
    gboolean is_url = g_str_has_prefix(place, "http://"), in_memory = g_str_equal(place, "memory");
    PmQuery query = {PM_TYPE_CPU, .with_sample_clusters = TRUE,
                     .aggregates =
                         world->hosts == world->hosts_b ? PM_AGGREGATES_LEAN : PM_AGGREGATES_FULL};
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmClient) client =
        is_url ? pm_client_open(place, &(PmAccess){0}, 600 * PM_SECOND, NULL) : NULL;
    g_autoptr(PmStore) store =
        is_url || in_memory ? NULL : pm_store_open(place, PM_STORE_WRITE, &error);
    must(!error);
    Trial trial = {pool, store, client};
    for (int side = 0; in_memory && side < PM_SIDES; side++)
        trial.profile[side] = pm_query_create_profile(&query);
    world_run(world, seed, pool, take, &trial);
    for (int side = 0; in_memory && side < PM_SIDES; side++)
        pm_aggregates_gather(trial.profile[side]->sample_clusters, query.aggregates);
    for (int side = 0; !in_memory && side < PM_SIDES; side++) {
        g_autofree char *source = g_strdup_printf("%c,trial=%u", 'A' + side, seed);
        g_autoptr(PmReader) reader =
            pm_reader_open(is_url ? NULL : place, is_url ? place : NULL, &(PmAccess){0}, &error);
        must(reader &&
             (trial.profile[side] = pm_reader_profile(reader, source, &query, pool, &error)));
    }
    g_autoptr(PmProfile) a = trial.profile[PM_SIDE_A], b = trial.profile[PM_SIDE_B];
    g_auto(PmDiff) diff = {{"A", "B"}, {a, b}, how};
    must(pm_diff_compute(&diff, &error));
    report(&diff);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        g_error("usage: simulate PLACE TRIALS [KEY=VALUE...]");
    World world = {.functions = setting(argv, "functions", 1000),
                   .stacks = setting(argv, "stacks", 0),
                   .hosts = setting(argv, "hosts", 1),
                   .captures = setting(argv, "captures", 20000),
                   .threads = setting(argv, "threads", 1),
                   .lockstep = setting(argv, "lockstep", 0),
                   .variety = setting(argv, "variety", 0),
                   .drift = setting(argv, "drift", 0),
                   .instants = setting(argv, "instants", 1),
                   .paired = setting(argv, "paired", 0),
                   .accounted = setting(argv, "accounted", 0),
                   .share = setting(argv, "share", 0.02),
                   .slowdown = setting(argv, "slowdown", 1)};
    world.share_b = setting(argv, "share_b", world.share);
    world.hosts_b = setting(argv, "hosts_b", world.hosts);
    world.captures_b = setting(argv, "captures_b", world.captures);
    for (guint32 seed = 1; seed <= strtoul(argv[2], NULL, 10); seed++)
        run_trial(&world, seed, argv[1], (PmNormalization)setting(argv, "normalization", 0));
    return 0;
}
