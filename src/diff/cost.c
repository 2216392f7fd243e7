#include "diff/cost.h"

#include "base/error.h"

#include <math.h>

enum { A = PM_SIDE_A, B = PM_SIDE_B };

/*
 * A service that counts requests is taken to do so at the same rate where counts are missing, as at
 * a first capture. One that never counts is a part of what the others' requests cost.
 */
static double cpu_for_a_request(const PmProfile *profile)
{
    g_autoptr(GHashTable) services = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GList) runs = pm_sample_clusters_runs(profile->sample_clusters);
    for (const GList *run = runs; run; run = run->next) {
        void *service = GSIZE_TO_POINTER(((const PmRun *)run->data)->service);
        if (!g_hash_table_contains(services, service))
            g_hash_table_insert(services, service, g_new0(PmUsage, 1));
        g_autoptr(GList) clusters = pm_run_clusters(run->data);
        for (const GList *at = clusters; at; at = at->next)
            if (pm_part_serves(&(PmPart){.run = run->data, .cluster = at->data}, PM_BY_CAPTURE))
                pm_usage_add(g_hash_table_lookup(services, service),
                             &((const PmCluster *)at->data)->usage);
    }
    double requests = 0;
    g_autoptr(GList) sums = g_hash_table_get_values(services);
    for (const GList *at = sums; at; at = at->next) {
        const double *figure = ((const PmUsage *)at->data)->figure;
        if (figure[PM_USAGE_REQUEST_CPU] > 0)
            requests +=
                figure[PM_USAGE_REQUESTS] * figure[PM_USAGE_CPU] / figure[PM_USAGE_REQUEST_CPU];
    }
    const double *all = profile->usage.figure;
    return requests > 0 ? all[PM_USAGE_CPU] / requests
                        : all[PM_USAGE_REQUEST_CPU] / all[PM_USAGE_REQUESTS];
}

static PmRatio request_cost(const PmDiff *diff)
{
    if (diff->given_requests[A] > 0)
        return pm_given_ratio(diff->profile, diff->given_requests, &diff->cores,
                              diff->share_processes);
    PmRatio cost = pm_usage_ratio(diff->profile, PM_USAGE_REQUEST_CPU, PM_USAGE_REQUESTS,
                                  diff->share_processes);
    PmChange *change = &cost.change;
    double counted = change->value[A] + change->value[B];
    for (int side = 0; side < PM_SIDES; side++)
        change->value[side] = cpu_for_a_request(diff->profile[side]);
    change->error *= (change->value[A] + change->value[B]) / counted;
    change->significant =
        change->is_tested && fabs(pm_change_delta(change)) > pm_change_margin(change);
    return cost;
}

static gboolean has_requests(const PmDiff *diff, int side)
{
    const PmProfile *profile = diff->profile[side];
    if (diff->given_requests[side] > 0)
        return profile->type == PM_TYPE_CPU && profile->unit == PM_UNIT_SECONDS;
    const double least_part = diff->normalization == PM_NORMALIZE_REQUEST ? 0 : 0.1;
    const double *figure = profile->usage.figure;
    return profile->type == PM_TYPE_CPU && figure[PM_USAGE_REQUESTS] > 0 &&
           figure[PM_USAGE_REQUEST_CPU] > least_part * profile->value;
}

/* A selection may also hold a part of a run, or more than the runs. */
static gboolean has_runs(const PmDiff *diff, int side)
{
    const double slack = 0.2;
    const PmProfile *profile = diff->profile[side];
    return profile->type == PM_TYPE_CPU && profile->usage.figure[PM_USAGE_RUNS] > 0 &&
           fabs(profile->usage.figure[PM_USAGE_RUN_CPU] / profile->value - 1) < slack;
}

/* The first side that fails the test, or PM_SIDES. */
static int side_without(const PmDiff *diff, gboolean (*has)(const PmDiff *, int))
{
    return !has(diff, A) ? A : !has(diff, B) ? B : PM_SIDES;
}

static gboolean check_choice(const PmDiff *diff, GError **error)
{
    gboolean is_given = diff->given_requests[A] > 0;
    int side = is_given || diff->normalization == PM_NORMALIZE_REQUEST
                   ? side_without(diff, has_requests)
               : diff->normalization == PM_NORMALIZE_RUN ? side_without(diff, has_runs)
                                                         : PM_SIDES;
    if (side == PM_SIDES)
        return TRUE;
    if (is_given || diff->profile[side]->type != PM_TYPE_CPU)
        return pm_fail(
            error, PM_ERROR_INVALID,
            "%s has no CPU time to divide among requests or runs.\n"
            "Fix: compare recordings, a daemon's captures or pprof files, with --type cpu.",
            diff->source[side]);
    if (diff->normalization == PM_NORMALIZE_REQUEST)
        return pm_fail(error, PM_ERROR_INVALID,
                       "%s has no request counts.\nFix: call pmprof_count_request() or record with "
                       "--request-var, or give --requests A,B.",
                       diff->source[side]);
    return pm_fail(error, PM_ERROR_INVALID,
                   "%s is not of whole runs of a command.\nFix: record with 'pmprof-once -o "
                   "FILE.json -- COMMAND', and let the command end by itself.",
                   diff->source[side]);
}

gboolean pm_cost_find(PmDiff *diff, GError **error)
{
    if (!check_choice(diff, error))
        return FALSE;
    diff->cores = pm_usage_ratio(diff->profile, PM_USAGE_CPU, PM_USAGE_SPAN, diff->share_processes);
    for (int side = 0; side < PM_SIDES; side++) {
        if (!pm_profile_is_accounted(diff->profile[side])) {
            diff->cores.change.value[side] = diff->cores.change.error = NAN;
            diff->cores.is_between = diff->cores.change.significant = FALSE;
        }
    }
    diff->cost_basis = PM_NORMALIZE_AUTO;
    if (diff->normalization != PM_NORMALIZE_RUN && side_without(diff, has_requests) == PM_SIDES) {
        diff->cost_basis = PM_NORMALIZE_REQUEST;
        diff->cost = request_cost(diff);
    } else if (side_without(diff, has_runs) == PM_SIDES) {
        diff->cost_basis = PM_NORMALIZE_RUN;
        diff->cost = pm_usage_ratio(diff->profile, PM_USAGE_RUN_CPU, PM_USAGE_RUNS, FALSE);
    }
    /* A thread's wall time is fixed, so to scale it would make one that always sleeps seem to grow.
     */
    gboolean is_wall =
        diff->profile[A]->type == PM_TYPE_WALL && diff->profile[B]->type == PM_TYPE_WALL;
    /* Shares would not show a lock that is held longer by the same code. */
    gboolean counts_waiters = pm_type_is_of_locks(diff->profile[A]->type) &&
                              diff->profile[A]->sample_clusters &&
                              diff->profile[B]->sample_clusters;
    if (diff->normalization == PM_NORMALIZE_AUTO)
        diff->normalization = pm_diff_has_cost(diff)                    ? diff->cost_basis
                              : pm_diff_is_heap(diff) || counts_waiters ? PM_NORMALIZE_CAPTURE
                              : is_wall                                 ? PM_NORMALIZE_SHARE
                                                                        : PM_NORMALIZE_STABLE;
    return TRUE;
}

const PmRatio *pm_cost_multiplier(const PmDiff *diff)
{
    if (diff->normalization == PM_NORMALIZE_CAPTURE)
        return pm_diff_has_cores(diff) ? &diff->cores : NULL;
    return diff->normalization == diff->cost_basis ? &diff->cost : NULL;
}

static double mean_of(const PmChange *change)
{
    return (change->value[A] + change->value[B]) / 2;
}

/* The change is the mean total times that of the share, and the mean share times that of the total.
 */
static PmChange multiply(const PmRatio *total, const PmChange *share)
{
    const PmChange *all = &total->change;
    double own = mean_of(all) * share->error, common = mean_of(share) * all->error;
    double freedom = pow(own * own + common * common, 2) /
                     (pow(own, 4) / share->freedom + pow(common, 4) / all->freedom);
    const double as_good_as_known = 1000, most = 0.5;
    /* A host on which a function is slow has more of its share and of the total. */
    return (PmChange){{share->value[A] * all->value[A], share->value[B] * all->value[B]},
                      total->is_between ? own + common : hypot(own, common),
                      freedom < as_good_as_known ? freedom : INFINITY,
                      .is_tested = share->is_tested || (mean_of(share) > most && all->is_tested),
                      .is_nested = share->is_nested};
}

/*
 * Two stories can explain a cost that grew: everything is slower, which leaves the share as it was;
 * or this is, which leaves the cost of the rest. This says whether the second is `odds` times as
 * likely.
 */
static gboolean stands_out(const PmChange *all, const PmChange *share, const PmChange *cost,
                           double odds)
{
    const double least_errors = 2;
    double delta = pm_change_delta(cost);
    double against_everything = copysign(1, delta) * pm_change_delta(share) / share->error;
    double against_this = fabs(pm_change_delta(all) - delta) /
                          hypot(mean_of(all) * share->error, (1 - mean_of(share)) * all->error);
    double bar = fmax(least_errors, sqrt(against_this * against_this + 2 * log(odds)));
    return against_everything > 0 && (share->significant || against_everything > bar);
}

PmChange *pm_cost_of_shares(const PmRatio *total, const PmChange *shares, guint count)
{
    const double nearly_all = 0.9;
    /* Each of several functions has its chance to stand out of a uniform change. */
    const double odds_to_blame = 4;
    PmChange *costs = g_new(PmChange, count);
    for (guint i = 0; i < count; i++)
        costs[i] = multiply(total, &shares[i]);
    pm_changes_judge(costs, count);
    for (guint i = 0; i < count; i++) {
        /* In a program of one hot function, the two stories are the same. */
        const PmChange *self = &shares[i + (shares[i].is_nested && i + 1 < count)];
        gboolean is_all = fmin(self->value[A], self->value[B]) > nearly_all;
        costs[i].is_suspect =
            costs[i].significant &&
            (is_all || stands_out(&total->change, &shares[i], &costs[i], odds_to_blame));
        costs[i].is_likely = (is_all || stands_out(&total->change, &shares[i], &costs[i], 1)) &&
                             costs[i].is_tested &&
                             fabs(pm_change_delta(&costs[i])) > pm_change_margin(&costs[i]);
    }
    return costs;
}
