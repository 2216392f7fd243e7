/* The daemon's sampling side: when to wake, and what came of it. */
#pragma once

#include "daemon/spending.h"

typedef struct PmSampling PmSampling;

/* It adds to `counters`, and keeps `gaps` up to date. */
PmSampling *pm_sampling_create(PmCaptureCounters *counters, PmGapsInForce *gaps);
void pm_sampling_destroy(PmSampling *sampling);

/* Takes settings into use. They must live until others are given. */
void pm_sampling_configure(PmSampling *sampling, PmDaemonSettings *settings);

/* Starts what is due and fits in the headroom, and returns when to call again. */
gint64 pm_sampling_poll(PmSampling *sampling);

/* Takes note of a child that has been reaped. Returns whether it may have stored a capture. */
gboolean pm_sampling_reap(PmSampling *sampling, pid_t pid, int wait_status, gint64 cpu_time);

/* Counts other work of the daemon against the budget. */
void pm_sampling_charge(PmSampling *sampling, gint64 cpu_time);

/* Starts no more wakes, and cuts short those under way. */
void pm_sampling_stop(PmSampling *sampling);

/* Whether no wake is under way and none will come. */
gboolean pm_sampling_is_over(const PmSampling *sampling);

/* Whether captures failed and none succeeded. */
gboolean pm_sampling_has_only_failed(const PmSampling *sampling);
