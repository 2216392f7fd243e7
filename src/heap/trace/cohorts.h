/* Counts each allocation, once its life is known, into a cohort of its site. */
#pragma once

#include "profile/heap_trace.h"

/*
 * Which stretch is the teardown, and which high the peak, is known only at the end. So a cohort's
 * `held` and `at_peak` count for the latest of each, by its number, and are dropped for a later.
 */
typedef struct {
    guint64 teardown, peak;
} PmCandidates;

typedef struct PmCohorts PmCohorts;

PmCohorts *pm_cohorts_create(PmTrace *trace);
void pm_cohorts_destroy(PmCohorts *cohorts);

void pm_cohorts_add(PmCohorts *cohorts, guint site, const PmCohort *addition, PmCandidates now);

/* For when the site has its class: leaves what counts for the last candidates. */
void pm_cohorts_settle(PmCohorts *cohorts, guint site, PmCandidates last);
