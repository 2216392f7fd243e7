/*
 * A thread of pmprof that preempts a CPU at a given instant, and keeps it for a moment. The tracer
 * meanwhile works from another CPU, whose caches it has warmed. The displaced thread then goes back
 * to its own CPU, where a tracer's presence would have sent it to a cold one.
 */
#pragma once

#include <glib.h>

typedef struct PmCpuHolder PmCpuHolder;

/* NULL if no thread can be started. The other functions take NULL as a holder that never holds. */
PmCpuHolder *pm_cpu_holder_create(void);
void pm_cpu_holder_destroy(PmCpuHolder *holder);

gboolean pm_cpu_holder_arm(PmCpuHolder *holder, int cpu, gint64 instant);

/* Spins until the CPU has been taken, and returns when that was. 0 if either side came too late. */
gint64 pm_cpu_holder_await(PmCpuHolder *holder);

/* Gives the CPU back. It makes no system call. */
void pm_cpu_holder_release(PmCpuHolder *holder);
