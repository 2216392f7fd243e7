/* The heap diff's error rates, on seeded fleets whose allocations are sampled as jemalloc does. */
#include "diff/diff.h"
#include "profile/selector.h"
#include "units.h"

#include <math.h>

enum { SITES = 40, SAMPLE_BYTES = 512 << 10, TRIALS = 100 };

typedef struct {
    int processes[PM_SIDES], dumps;
    gboolean are_forks; /* a side's processes share a host, and the allocations that live on */
    double variety;     /* the standard deviation of the logarithm of a process's bytes at a site */
    double churn;       /* likewise between dumps, at every fourth site */
    double memory;      /* the correlation of that from one dump to the next */
    double leak;        /* the bytes that site 0 gains in B, from the first dump to the last */
    PmNormalization normalization;
} Fleet;

typedef struct {
    GRand *random;
    PmPool *pool;
    const PmStack *stacks[SITES];
} Trial;

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static double object_size(int site)
{
    return site % 10 == 9 ? SAMPLE_BYTES : 32 << site % 8;
}

static double true_bytes(int site)
{
    return (64 << 20) / (1.0 + site);
}

/* An unbiased estimate of that many bytes, from the objects that a sampled byte falls in. */
static double estimate(GRand *random, int site, double bytes)
{
    double size = object_size(site), sampled = 0, objects = round(bytes / size);
    for (double next = 0;; sampled++) {
        next += floor(-log(1 - g_rand_double(random)) * SAMPLE_BYTES / size) + 1;
        if (next > objects)
            return sampled * size / -expm1(-size / SAMPLE_BYTES);
    }
}

static void add_process(Trial *trial, const Fleet *fleet, PmOrigin *origin, const double *lasting,
                        double leak, PmProfile *profile)
{
    double swing[SITES], leaked = 0;
    for (int site = 0; site < SITES; site++)
        swing[site] = normal(trial->random);
    for (int i = 0; i < fleet->dumps; i++) {
        g_autoptr(PmCapture) capture = pm_capture_create(origin);
        PmHeapDump *dump = pm_capture_add_dump(capture, "", SAMPLE_BYTES);
        for (int site = 0; site < SITES; site++) {
            swing[site] = fleet->memory * swing[site] +
                          sqrt(1 - pow(fleet->memory, 2)) * normal(trial->random);
            double bytes = lasting[site] + (site == 0 ? leaked : 0);
            if (fleet->churn > 0 && site % 4 == 1)
                bytes = estimate(trial->random, site,
                                 true_bytes(site) * exp(fleet->churn * swing[site]));
            pm_heap_dump_add(dump, trial->stacks[site], bytes / object_size(site), bytes);
        }
        leaked += estimate(trial->random, 0, leak / MAX(fleet->dumps - 1, 1));
        pm_profile_add_dump(profile, capture, (guint)i, (guint)fleet->dumps, PM_GROUP_NONE,
                            trial->pool);
    }
}

static PmProfile *run_side(Trial *trial, const Fleet *fleet, int side)
{
    PmProfile *profile =
        pm_query_create_profile(&(PmQuery){PM_TYPE_HEAP, .with_sample_clusters = TRUE});
    double lasting[SITES] = {0};
    for (int i = 0; i < fleet->processes[side]; i++) {
        for (int site = 0; site < SITES && (i == 0 || !fleet->are_forks); site++)
            lasting[site] =
                estimate(trial->random, site,
                         true_bytes(site) * exp(fleet->variety * normal(trial->random)));
        int id = 2 * i + side;
        g_autofree char *host = g_strdup_printf("%d", fleet->are_forks ? side : id);
        g_autoptr(json_t) labels = json_pack("{ss}", "host", host);
        g_autoptr(PmOrigin) origin = pm_origin_create(id, id, "service", labels);
        add_process(trial, fleet, origin, lasting, side == PM_SIDE_B ? fleet->leak : 0, profile);
    }
    return profile;
}

typedef struct {
    int findings; /* trials in which anything is significant */
    int found;    /* those in which site 0 is the first cause */
    int covered;  /* those in which its interval holds the truth */
} Rates;

static void judge(const PmDiff *diff, double truth, Rates *rates)
{
    gboolean has_finding = FALSE;
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        has_finding |= function->total.significant || function->self.significant;
        if (!g_str_equal(function->name, "site0"))
            continue;
        rates->found += i == 0 && function->is_cause;
        rates->covered +=
            fabs(pm_change_delta(&function->total) - truth) <= pm_change_margin(&function->total);
    }
    rates->findings += has_finding;
}

static Rates simulate(const char *name, Fleet fleet)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(PmPool) pool = pm_pool_create();
    Trial trial = {random, pool};
    for (int site = 0; site < SITES; site++) {
        g_autofree char *function = g_strdup_printf("site%d", site);
        g_autoptr(GPtrArray) frames = g_ptr_array_new();
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){function}));
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){"main"}));
        trial.stacks[site] = pm_pool_stack(pool, frames, TRUE);
    }
    Rates rates = {0};
    for (int i = 0; i < TRIALS; i++) {
        g_autoptr(PmProfile) a = run_side(&trial, &fleet, PM_SIDE_A);
        g_autoptr(PmProfile) b = run_side(&trial, &fleet, PM_SIDE_B);
        g_auto(PmDiff) diff = {{"A", "B"}, {a, b}, fleet.normalization};
        assert_true(pm_diff_compute(&diff, NULL));
        judge(&diff, fleet.leak / 2, &rates);
    }
    print_message("# %s: %d with a finding, %d found, %d covered, of %d\n", name, rates.findings,
                  rates.found, rates.covered, TRIALS);
    return rates;
}

static void rarely_wrong(const char *name, Fleet fleet)
{
    Rates rates = simulate(name, fleet);
    assert_in_range(rates.findings, 0, TRIALS * 7 / 100);
    assert_in_range(rates.covered, TRIALS * 90 / 100, TRIALS);
}

#define BYTES .normalization = PM_NORMALIZE_CAPTURE

TEST(heap_diff_of_equals_finds_nothing_in_one_process)
{
    rarely_wrong("one dump", (Fleet){{1, 1}, 1, BYTES});
    rarely_wrong("the same allocations in 40 dumps", (Fleet){{1, 1}, 40, BYTES});
    rarely_wrong("churn", (Fleet){{1, 1}, 8, .churn = 0.5, BYTES});
    rarely_wrong("slow churn", (Fleet){{1, 1}, 40, .churn = 0.5, .memory = 0.9, BYTES});
    rarely_wrong("shares", (Fleet){{1, 1}, 16, .churn = 0.5, .memory = 0.5});
}

TEST(heap_diff_of_equals_finds_nothing_in_a_fleet)
{
    rarely_wrong("forks", (Fleet){{8, 8}, 2, .are_forks = TRUE, BYTES});
    rarely_wrong("ten hosts", (Fleet){{10, 10}, 3, .variety = 0.3, .churn = 0.5, BYTES});
    rarely_wrong("two hosts", (Fleet){{2, 2}, 3, .variety = 0.3, .churn = 0.5, BYTES});
    rarely_wrong("a canary", (Fleet){{20, 1}, 3, .variety = 0.3, BYTES});
}

TEST(heap_diff_finds_a_leak)
{
    Rates lone = simulate("a leak", (Fleet){{1, 1}, 16, .churn = 0.5, .leak = 96 << 20, BYTES});
    Rates many = simulate("a leak on ten hosts",
                          (Fleet){{10, 10}, 3, .variety = 0.1, .leak = 64 << 20, BYTES});
    Rates scaled =
        simulate("a leak, scaled by what is stable",
                 (Fleet){{1, 1}, 2, .leak = 192 << 20, .normalization = PM_NORMALIZE_STABLE});
    assert_in_range(scaled.found, TRIALS * 90 / 100, TRIALS);
    assert_in_range(MIN(lone.found, many.found), TRIALS * 90 / 100, TRIALS);
    assert_in_range(MIN(lone.covered, many.covered), TRIALS * 90 / 100, TRIALS);
}
