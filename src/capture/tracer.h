/*
 * Where ptrace is called from: a process of its own, which shares pmprof's memory and descriptors.
 *
 * A stop that has been asked for must be repaired, so the tracer finishes it even if pmprof is
 * killed or stopped. And the kernel releases the tracees of a tracer that ends, which is the only
 * way to let go of one that is not stopped. So a tracer can be given up, and is then replaced.
 *
 * Where Yama lets only pmprof itself trace a target, the tracer is a thread instead.
 */
#pragma once

#include "capture/cpu_holder.h"
#include "proc/process.h"

typedef struct PmTracer PmTracer;

PmTracer *pm_tracer_create(void);
void pm_tracer_destroy(PmTracer *tracer);

/* Call it once for each process, before any job on it. */
void pm_tracer_prepare(PmTracer *tracer, const PmProcess *process);

/*
 * Returns FALSE if the tracer must end, to release a tracee; it is then run again on a new one.
 * Its blocking calls fail with EINTR every 10 ms, so that it can keep a deadline.
 */
typedef gboolean (*PmTracerJob)(void *data);

/* The caller waits, and Ctrl-Z and Ctrl-C with it. */
gboolean pm_tracer_run(PmTracer *tracer, PmTracerJob job, void *data, GError **error);

/* Lets later jobs have a PmCpuHolder. */
void pm_tracer_start_cpu_holder(PmTracer *tracer);

/* CPU time that getrusage does not yet count, as the present tracer has not been reaped. */
gint64 pm_tracer_cpu_time(const PmTracer *tracer);

/* For how long all jobs together have waited for threads that were not running. */
gint64 pm_tracer_waited(const PmTracer *tracer);

/* The rest is for use within a job. */

PmCpuHolder *pm_tracer_cpu_holder(void);

/* Adds the time from `since` until now to that. */
void pm_tracer_note_wait(gint64 since);

/* Whether pmprof has gone. The job should then return as soon as it has no stop under way. */
gboolean pm_tracer_is_orphaned(void);

/* Turns the ticks off, for a sleep that nothing may disturb, and on again. */
void pm_tracer_set_ticks(gboolean on);

/*
 * Ends the tracer, as if its job had returned FALSE, unless this is called with 0 within `limit`.
 * That also ends a system call that only SIGKILL can end. The job must hold no lock meanwhile.
 */
void pm_tracer_set_deadline(gint64 limit);

/*
 * Returns the job as FALSE, but goes on to run `finish`, for as long as that takes, and then ends.
 * `finish` must not allocate, nor use the job's data. A tracer that is a thread just returns.
 */
void pm_tracer_linger(void (*finish)(void *data), void *data);
