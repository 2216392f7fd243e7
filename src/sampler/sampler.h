/* One capture, from a PID to named and tagged stacks. */
#pragma once

#include "accounting/counters.h"
#include "capture/preempt_timer.h"
#include "profile/capture.h"
#include "settings/sampler_settings.h"
#include "symbols/deferred_names.h"

/* What captures of all processes share. */
typedef struct PmSampler PmSampler;

/* The engine must be settled. Both arguments must outlive the sampler. */
PmSampler *pm_sampler_create(const PmSamplerSettings *settings, PmPool *pool);
void pm_sampler_destroy(PmSampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSampler, pm_sampler_destroy)

PmBinaries *pm_sampler_binaries(const PmSampler *sampler);

/* Captures of targets that are opened from now on need pm_deferred_names_apply. */
void pm_sampler_defer_names(PmSampler *sampler);
PmDeferredNames *pm_sampler_deferred_names(const PmSampler *sampler);

/* One process, with what makes its next capture quick. It must not outlive its sampler. */
typedef struct PmTarget PmTarget;

PmTarget *pm_target_open(PmSampler *sampler, int pid, GError **error);
void pm_target_close(PmTarget *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmTarget, pm_target_close)

/* Whether the process still runs the program that it was opened with. */
gboolean pm_target_is_current(PmTarget *target);

/* Sleeps, and then begins a capture of each PmTarget, which pm_target_capture completes. */
gboolean pm_sampler_await_instant(PmSampler *sampler, const GPtrArray *targets,
                                  PmPreemptDelay *delay, GError **error);

const PmTracer *pm_sampler_tracer(const PmSampler *sampler);

/* Of this process and its present tracer. */
gint64 pm_sampler_cpu_time(const PmSampler *sampler);

/* After PM_ERROR_GONE the target is of no more use, though its PID may have a new program. */
PmCapture *pm_target_capture(PmTarget *target, gboolean with_heap, GError **error);

/* Its later captures are native, have the stacks of running threads only, and defer names. */
void pm_target_begin_burst(PmTarget *target, PmDeferredNames *names);

/* For a target that has been captured: see pm_counters_read. This has the requests too. */
PmCounters *pm_target_counters(PmTarget *target, gboolean is_full);

const PmProcess *pm_target_process(const PmTarget *target);

/* A heap dump to go with a capture. Why there is none is logged. */
typedef struct {
    gint64 since_us;    /* a file that jemalloc wrote before then is of no interest */
    PmCapture *capture; /* the result, with the dump's own time and no threads; or NULL */
    gint64 pause;       /* for how long a thread was busy with calls */
} PmHeapDumpRequest;

/*
 * Opens a process, and captures it with its heap figures. An exec is ridden out. `dump` may be
 * NULL. So may `kept`, which gets the target; it is closed otherwise.
 */
PmCapture *pm_sampler_capture(PmSampler *sampler, int pid, PmHeapDumpRequest *dump, PmTarget **kept,
                              GError **error);

/* Fails, with the cause and its fix, if none of the PIDs (int) can be captured. */
gboolean pm_sampler_check_any(const GArray *pids, GError **error);
