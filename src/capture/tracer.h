/*
 * The thread from which ptrace is called.
 *
 * A tracee can be detached only while it is stopped, and one that sank into an uninterruptible
 * wait or a frozen cgroup may never stop. But the kernel releases the tracees of a thread that
 * ends. So tracing happens on a thread that can be given up, and is replaced when that happens.
 */
#pragma once

#include "capture/ambush.h"

typedef struct PmTracer PmTracer;

PmTracer *pm_tracer_create(void);
void pm_tracer_destroy(PmTracer *tracer);

/*
 * Returns FALSE if the thread must end, to release a tracee; it is then run again on a new one.
 * Its blocking calls fail with EINTR every 10 ms, so that it can keep a deadline.
 */
typedef gboolean (*PmTracerJob)(void *data);

/* Ctrl-Z and Ctrl-C wait meanwhile, since they would leave pmprof with a thread in its hands. */
gboolean pm_tracer_run(PmTracer *tracer, PmTracerJob job, void *data, GError **error);

/* For use within a job. */
PmAmbush *pm_tracer_ambush(const PmTracer *tracer);
