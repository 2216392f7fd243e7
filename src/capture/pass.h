/*
 * One pass over threads, which copies each in the gentlest way that works.
 *
 * A thread that is not running is never touched: /proc gives its stack and instruction pointers,
 * and its run count proves afterwards that the copy is whole. A running thread is stopped alone,
 * for the time of the copy. A thread that has not run since the last pass is skipped.
 */
#pragma once

#include "capture/thread_copy.h"
#include "capture/tracer.h"

/*
 * Decides those of `threads` that are not yet decided, and copies them. One that could not be
 * copied harmlessly and in time is left without a copy.
 */
gboolean pm_pass_run(PmTracer *tracer, PmPass *pass, PmThread **threads, guint count,
                     GError **error);
