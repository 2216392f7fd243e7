/*
 * Samples the threads that use a CPU as perf would: by a timer on their own CPU.
 *
 * A stop from another CPU lands tens of microseconds after the look that found the thread running,
 * so it never lands in the code that follows a wait. It also meets a thread that makes many short
 * system calls on leaving one, which then gets the blame for the code before it.
 *
 * So a timer preempts whatever runs on the thread's CPU, and the thread that it has displaced stays
 * at that instruction until it has been asked to stop. The timer is a PmCpuHolder's, or where
 * pmprof can have no second CPU, the tracer's own.
 *
 * The sleep is long and random, because each time that pmprof runs on a CPU, the scheduler picks
 * anew. A thread that had been queueing starts just then, and a short sleep would always find it
 * at the same point of its work.
 */
#pragma once

#include "capture/thread_copy.h"
#include "capture/tracer.h"

/* The most threads that one timer is for. They are those that have run most of late. */
enum { PM_THREADS_A_TIMER = 32 };

typedef struct {
    gint64 mean; /* of the sleeps on all CPUs together */
    /* Exponential sleeps make a series of samples fair. A lone one wants a uniform sleep. */
    gboolean is_lone;
    gint64 not_before; /* the first is counted from then, or from now if that is later */
    gint64 drawn,
        ended_at; /* results: their sum but for second tries, and when the last was to end */
} PmPreemptDelay;

/* Decides the threads that have `recent_cpu_time`, and copies those that were running. */
gboolean pm_preempt_timer_run(PmTracer *tracer, PmPass **passes, guint count, PmPreemptDelay *delay,
                              GError **error);
