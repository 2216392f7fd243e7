#include "world.h"

#include "base/clock.h"

#include <math.h>

enum { LIST_SAMPLES = 4000, MODULES = 30, DEEP = 25, STEADY_CAPTURES = 30 };

typedef struct {
    const World *world;
    GRand *random;
    PmPool *pool;
    GPtrArray *stacks;
    double *cumulative;
    GPtrArray *captures;
    guint samples;
    double cost; /* of a request on the present host */
} Run;

static void add_frame(PmPool *pool, GPtrArray *frames, const char *name, guint number)
{
    g_autofree char *numbered = g_strdup_printf("%s%u", name, number);
    PmFrame frame = {.function = number > 0 ? numbered : name};
    g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &frame));
}

/* A deep stack shares its root with an earlier one, as in a real call tree. */
static void make_stacks(Run *run)
{
    guint functions = (guint)run->world->functions;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < MAX(functions, run->world->stacks); i++) {
        g_ptr_array_set_size(frames, 0);
        add_frame(run->pool, frames, i == 0 ? "suspect" : "function", i % functions);
        if (i < functions) {
            add_frame(run->pool, frames, "module", i % MODULES + 1);
            add_frame(run->pool, frames, "main", 0);
        } else {
            const PmStack *older = run->stacks->pdata[g_rand_int_range(run->random, 0, (int)i)];
            for (int more = g_rand_int_range(run->random, 2, 9); more > 0; more--)
                add_frame(run->pool, frames, "function",
                          (guint)g_rand_int_range(run->random, 1, (int)functions));
            for (guint at = older->depth - MIN(older->depth, DEEP); at < older->depth; at++)
                g_ptr_array_add(frames, (void *)older->frames[at]);
        }
        g_ptr_array_add(run->stacks, (void *)pm_pool_stack(run->pool, frames, TRUE));
    }
}

static double normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

/* Weights have a long tail. A host's own depend on `host_seed` alone. */
static void weigh(Run *run, guint32 host_seed, double share, double slowdown)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(host_seed);
    double exponent = run->world->stacks > 0 ? -0.3 : -1, rest = 0, sum = 0;
    for (guint i = 1; i < run->stacks->len; i++)
        rest += pow(i, exponent);
    for (guint i = 0; i < run->stacks->len; i++) {
        double weight = i == 0 ? share : (1 - share) * pow(i, exponent) / rest;
        double drift = run->world->drift > 0 ? run->world->drift * normal(run->random) : 0;
        run->cumulative[i] = sum += weight * exp(run->world->variety * normal(random) + drift);
    }
    run->cost = 1e-3 * slowdown * sum / (1 - share);
}

static const PmStack *draw(Run *run)
{
    guint low = 0, high = run->stacks->len - 1;
    double point = g_rand_double(run->random) * run->cumulative[high];
    while (low < high) {
        guint middle = (low + high) / 2;
        if (run->cumulative[middle] < point)
            low = middle + 1;
        else
            high = middle;
    }
    return run->stacks->pdata[low];
}

static void add_capture(Run *run, PmOrigin *origin, const char *experiment, gint64 time_us)
{
    PmCapture *capture = pm_capture_create(origin);
    capture->time_us = time_us;
    capture->engine = pm_pool_text(run->pool, "native");
    capture->period = 10 * PM_MILLISECOND;
    guint threads = (guint)run->world->threads, together = run->world->lockstep ? threads : 1;
    PmSample sample = {
        .name = pm_pool_text(run->pool, "worker"), .experiments = experiment, .count = together};
    guint instants = capture->instants = (guint)run->world->instants;
    double span = instants > 1 ? -0.01 * log(1 - g_rand_double(run->random)) : 0.01;
    sample.cpu = instants > 1 ? together * span / instants : 0;
    for (guint i = 0; i < instants * threads; i += together) {
        sample.stack = draw(run);
        g_array_append_val(capture->samples, sample);
    }
    if (run->world->accounted) {
        double cpu = span * threads, requests = cpu / run->cost;
        *pm_usage_row(capture->usage, experiment) =
            (PmUsage){{span, 0, 0, cpu, cpu, cpu, requests, cpu, requests}};
    }
    run->samples += capture->samples->len;
    g_ptr_array_add(run->captures, capture);
}

void world_run(const World *world, guint32 seed, PmPool *pool,
               void (*take)(const GPtrArray *captures, void *data), void *data)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new(), captures = pm_capture_list_create();
    g_autofree double *cumulative = g_new0(double, (gsize)MAX(world->functions, world->stacks));
    Run run = {world, random, pool, stacks, cumulative, captures};
    make_stacks(&run);
    gint64 time_us = G_GINT64_CONSTANT(1790000000000000);
    for (int side = 0; side < PM_SIDES; side++) {
        const char *experiment = pm_pool_text(pool, side ? "B" : "A");
        for (guint host = 0; host < (side ? world->hosts_b : world->hosts); host++) {
            guint32 number = (seed << 12) + 2 * host + (world->paired ? 0 : (guint)side);
            g_autofree char *name = g_strdup_printf("web%u", number),
                            *trial = g_strdup_printf("%u", seed);
            g_autoptr(json_t) labels = json_pack("{ss ss}", "host", name, "trial", trial);
            g_autoptr(PmOrigin) origin = pm_origin_create(number + 1, 1, "/bin/service", labels);
            for (guint i = 0; i < (side ? world->captures_b : world->captures); i++) {
                if (i == 0 ||
                    (world->drift > 0 && (world->instants > 1 || i % STEADY_CAPTURES == 0)))
                    weigh(&run, number, side ? world->share_b : world->share,
                          side ? world->slowdown : 1);
                add_capture(&run, origin, experiment, time_us += 10000);
                if (run.samples >= LIST_SAMPLES) {
                    take(captures, data);
                    g_ptr_array_set_size(captures, (int)(run.samples = 0));
                }
            }
            take(captures, data);
            g_ptr_array_set_size(captures, (int)(run.samples = 0));
        }
    }
}
