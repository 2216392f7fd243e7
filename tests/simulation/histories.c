/*
 * histories CASE [KEY=VALUE...]: searches made-up histories of a service for changes, and prints a
 * line of JSON with what was found. Each is two weeks of 1,000 functions on 20 hosts, with the
 * samples of the default budget. Traffic and its mix have a daily cycle, hosts and processes
 * differ, and both are replaced. Every other history counts requests.
 *
 *   none     nothing else happens
 *   spike    the function triples for 1 to 36 hours, and is as before for the last half day
 *   rename   a deploy gives it another name
 *   inline   a deploy makes it a part of its caller
 *   sudden   a deploy takes it from 2 to 2.5% of the time, and the history ends a day later
 *   rolling  the same, but the hosts take turns over six hours
 */
#include "settings.h"

#include "base/clock.h"
#include "changes/search.h"

#include <stdio.h>

enum {
    HOURS = 14 * 24,
    HOSTS = 20,
    HANDLERS = 30,
    LEAVES = 969,
    WAKES_AN_HOUR = 12,
    SAMPLES_A_WAKE = 975
};
enum { SLOWED = 3, BUILDS = 2 };
#define START_US (497000 * G_TIME_SPAN_HOUR)
#define SLOWED_SHARE 0.02

typedef enum { NONE, SPIKE, RENAME, INLINE, SUDDEN, ROLLING, CASES } Case;
static const char *const case_names[CASES] = {"none",   "spike",  "rename",
                                              "inline", "sudden", "rolling"};

/* One process in one hour. */
typedef struct {
    guint host, process, build;
    double requests, cpu;
    guint16 counts[LEAVES];
    guint total;
} Hour;

typedef struct {
    Case kind;
    gboolean counts_requests;
    double change_hour;
    Hour (*hours)[HOSTS];
} History;

static double normal(GRand *random)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += (double)g_rand_int(random) / G_MAXUINT32;
    return 2 * (sum - 1.5);
}

static guint poisson(GRand *random, double mean)
{
    if (mean > 30)
        return (guint)fmax(mean + sqrt(mean) * normal(random) + 0.5, 0);
    double left = (double)g_rand_int(random) / G_MAXUINT32, chance = exp(-mean);
    guint count = 0;
    while ((left -= chance) > 0 && count < 200)
        chance *= mean / ++count;
    return count;
}

typedef struct {
    guint host, process;
    double deploy_hour;
    double of_host[LEAVES], cost[LEAVES];
} Place;

typedef struct {
    GRand *random;
    double host_spread, process_spread;
    double base[LEAVES], amplitude[HANDLERS], phase[HANDLERS];
    guint names;
} World;

static void restart(World *world, Place *place, gboolean is_new_host)
{
    double speed = exp(0.1 * normal(world->random)), luck = exp(0.02 * normal(world->random));
    place->process = ++world->names;
    place->host = is_new_host ? place->process : place->host;
    for (int leaf = 0; leaf < LEAVES; leaf++) {
        if (is_new_host)
            place->of_host[leaf] = speed * exp(world->host_spread * normal(world->random));
        place->cost[leaf] = luck * world->base[leaf] * place->of_host[leaf] *
                            exp(world->process_spread * normal(world->random));
    }
}

static void fill_hour(const World *world, const Place *place, int hour, double slowed, Hour *result)
{
    double angle = 2 * G_PI * hour / 24, cost[LEAVES], mix[HANDLERS], all = 0;
    for (int handler = 0; handler < HANDLERS; handler++)
        mix[handler] = 1 + world->amplitude[handler] * sin(angle + world->phase[handler]);
    for (int leaf = 0; leaf < LEAVES; leaf++)
        all += cost[leaf] =
            place->cost[leaf] * mix[leaf % HANDLERS] * (leaf == SLOWED ? slowed : 1);
    result->requests = 1e6 * (1 + 0.5 * sin(angle)) * exp(0.05 * normal(world->random));
    result->cpu = 3e-3 * all * result->requests;
    for (int leaf = 0; leaf < LEAVES; leaf++)
        result->total += result->counts[leaf] =
            (guint16)poisson(world->random, WAKES_AN_HOUR * SAMPLES_A_WAKE * cost[leaf] / all);
}

static void fill_place(World *world, History *history, int number, double spike_hours)
{
    gboolean is_deploy = history->kind > SPIKE;
    Place place = {.deploy_hour = history->change_hour +
                                  (history->kind == ROLLING ? 6.0 * number / HOSTS : 0)};
    for (int hour = 0; hour < HOURS; hour++) {
        double after = CLAMP(hour + 1 - place.deploy_hour, 0, 1);
        gboolean is_deployed = is_deploy && after > 0.5,
                 is_new_host = hour == 0 || g_rand_double(world->random) < 1.0 / (7 * 24);
        if (is_new_host || g_rand_double(world->random) < 1.0 / (2 * 24) ||
            (is_deployed && hour > 0 && !history->hours[hour - 1][number].build))
            restart(world, &place, is_new_host);
        double in_spike = after - CLAMP(hour + 1 - place.deploy_hour - spike_hours, 0, 1);
        Hour *result = &history->hours[hour][number];
        *result = (Hour){place.host, place.process, is_deployed};
        fill_hour(world, &place, hour,
                  history->kind >= SUDDEN  ? 1 + 0.256 * after
                  : history->kind == SPIKE ? 1 + 2 * in_spike
                                           : 1,
                  result);
    }
}

static History make_history(char **argv, Case kind, guint seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed * CASES + kind);
    World world = {random, setting(argv, "hosts_differ", 0.1),
                   setting(argv, "processes_differ", 0.05)};
    double all = 0, spike_hours = g_rand_double_range(random, 1, 36);
    for (int leaf = 0; leaf < LEAVES; leaf++)
        all += world.base[leaf] = leaf == SLOWED ? 0 : 1.0 / (leaf + 3);
    for (int leaf = 0; leaf < LEAVES; leaf++)
        world.base[leaf] =
            leaf == SLOWED ? SLOWED_SHARE : world.base[leaf] / all * (1 - SLOWED_SHARE);
    for (int handler = 0; handler < HANDLERS; handler++) {
        world.amplitude[handler] = g_rand_double_range(random, 0, 0.3);
        world.phase[handler] = g_rand_double_range(random, 0, 2 * G_PI);
    }
    History history = {kind, seed % 2 == 1,
                       kind >= SUDDEN ? HOURS - g_rand_double_range(random, 23, 24)
                                      : g_rand_double_range(random, 24, HOURS - 12 - spike_hours),
                       g_malloc_n(HOURS, sizeof *history.hours)};
    for (int number = 0; number < HOSTS; number++)
        fill_place(&world, &history, number, spike_hours);
    return history;
}

static const PmStack *stack_of(const History *history, guint build, int leaf, PmPool *pool)
{
    gboolean is_changed = build > 0 && leaf == SLOWED;
    g_autofree char *own =
        g_strdup_printf(is_changed && history->kind == RENAME ? "renamed%d" : "leaf%d", leaf);
    g_autofree char *handler = g_strdup_printf("handler%d", leaf % HANDLERS);
    const char *names[] = {own, handler, "main"};
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (gsize i = is_changed && history->kind == INLINE; i < G_N_ELEMENTS(names); i++)
        g_ptr_array_add(frames,
                        (void *)pm_pool_frame(pool, &(PmFrame){names[i], "cart.c", "/cart", 1, 0,
                                                               build ? "bb" : "aa", 1}));
    return pm_pool_stack(pool, frames, TRUE);
}

/* An hour's wakes are one capture, which can only make the errors look larger. */
static PmCapture *capture_of(const History *history, const Hour *hour, gint64 time_us,
                             const PmStack *const *stacks)
{
    g_autofree char *host = g_strdup_printf("host%u", hour->host);
    g_autoptr(json_t) labels = json_pack("{ss ss}", "host", host, "service", "cart");
    g_autoptr(PmOrigin) origin = pm_origin_create(hour->process, 1, "/cart", labels);
    PmCapture *capture = pm_capture_create(origin);
    capture->time_us = time_us + hour->process;
    capture->period = G_TIME_SPAN_HOUR * PM_MICROSECOND;
    capture->instants = hour->total;
    for (int leaf = 0; leaf < LEAVES; leaf++) {
        PmSample sample = {0,
                           "worker",
                           PM_STATE_RUNNING,
                           "",
                           stacks[leaf],
                           hour->counts[leaf],
                           hour->cpu * hour->counts[leaf] / hour->total};
        if (sample.count > 0)
            g_array_append_val(capture->samples, sample);
    }
    *pm_usage_row(capture->usage, "") =
        (PmUsage){{[PM_USAGE_SPAN] = 3600,
                   [PM_USAGE_CPU] = hour->cpu,
                   [PM_USAGE_SAMPLED] = hour->cpu,
                   [PM_USAGE_REQUEST_CPU] = history->counts_requests ? hour->cpu : 0,
                   [PM_USAGE_REQUESTS] = history->counts_requests ? hour->requests : 0}};
    return capture;
}

static PmProfile *fetch(void *data, const PmQuery *query, PmPool *pool,
                        GError **error G_GNUC_UNUSED)
{
    const History *history = data;
    PmProfile *profile = pm_query_create_profile(query);
    const PmStack *stacks[BUILDS][LEAVES] = {0};
    for (int at = 0; at < HOURS; at++) {
        gint64 time_us = START_US + at * G_TIME_SPAN_HOUR;
        for (int number = 0; number < HOSTS && pm_time_range_holds(&query->range, time_us);
             number++) {
            const Hour *hour = &history->hours[at][number];
            for (int leaf = stacks[hour->build][0] ? LEAVES : 0; leaf < LEAVES; leaf++)
                stacks[hour->build][leaf] = stack_of(history, hour->build, leaf, pool);
            g_autoptr(PmCapture) capture = capture_of(history, hour, time_us, stacks[hour->build]);
            pm_profile_add_capture(profile, capture, PM_GROUP_NONE, pool);
        }
    }
    return profile;
}

static void keep_names(void *data G_GNUC_UNUSED, PmProfile *const *profiles G_GNUC_UNUSED,
                       guint count G_GNUC_UNUSED, PmPool *pool G_GNUC_UNUSED)
{
}

typedef struct {
    guint with_findings, with_regressions, found, placed, with_build, with_others;
} Tally;

static void search(History *history, Tally *tally)
{
    g_autoptr(PmCpuTimeline) timeline = pm_cpu_timeline_of_steps(
        START_US, START_US + HOURS * G_TIME_SPAN_HOUR - 1, G_TIME_SPAN_HOUR);
    for (guint step = 0; step < timeline->steps; step++)
        timeline->captures[step] = (gint64)HOSTS * WAKES_AN_HOUR;
    g_autoptr(PmChangeSearch) state = pm_change_search_create();
    g_autoptr(GPtrArray) changes =
        pm_change_search_run(state, &(PmRangeSource){fetch, keep_names, history}, timeline, NULL);
    gboolean has_regression = FALSE, has_other = FALSE;
    for (guint i = 0; i < changes->len; i++) {
        const PmLastingChange *change = changes->pdata[i];
        gboolean is_planted = history->kind >= SUDDEN && g_str_equal(change->name, "leaf3");
        has_regression |= pm_lasting_change_share(change) > 0;
        has_other |= !is_planted;
        tally->found += is_planted;
        tally->placed +=
            is_planted && fabs((double)(change->time_us - START_US) / G_TIME_SPAN_HOUR -
                               history->change_hour) <= 1;
        tally->with_build +=
            is_planted && change->builds->len == 1 && g_str_equal(change->builds->pdata[0], "bb");
    }
    tally->with_findings += changes->len > 0;
    tally->with_regressions += has_regression;
    tally->with_others += has_other;
}

int main(int argc, char **argv)
{
    Case kind = 0;
    while (kind < CASES && (argc < 2 || !g_str_equal(argv[1], case_names[kind])))
        kind++;
    if (kind == CASES)
        g_error("usage: histories CASE [histories=N] [hosts_differ=0.1] [processes_differ=0.05]");
    Tally tally = {0};
    guint count = (guint)setting(argv, "histories", 20), first = (guint)setting(argv, "seed", 0);
    for (guint seed = first; seed < first + count; seed++) {
        History history = make_history(argv, kind, seed);
        search(&history, &tally);
        g_free(history.hours);
    }
    printf("{\"histories\": %u, \"with_findings\": %u, \"with_regressions\": %u, \"found\": %u, "
           "\"placed\": %u,"
           " \"with_build\": %u, \"with_others\": %u}\n",
           count, tally.with_findings, tally.with_regressions, tally.found, tally.placed,
           tally.with_build, tally.with_others);
    return 0;
}
