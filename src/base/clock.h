/* Time. Durations and monotonic instants are nanoseconds; calendar times are Unix microseconds. */
#pragma once

#include <glib.h>
#include <sys/resource.h>
#include <time.h>

#define PM_MICROSECOND G_GINT64_CONSTANT(1000)
#define PM_MILLISECOND (1000 * PM_MICROSECOND)
#define PM_SECOND (1000 * PM_MILLISECOND)
#define PM_NEVER G_MAXINT64

gint64 pm_now(void);

/* Rounds up, so that a short duration is not shown as none. */
static inline gint64 pm_microseconds(gint64 duration)
{
    return (duration + PM_MICROSECOND - 1) / PM_MICROSECOND;
}

/* CPU time used by RUSAGE_SELF, or by the RUSAGE_CHILDREN that have been waited for. */
gint64 pm_cpu_time(int who);
gint64 pm_usage_cpu_time(const struct rusage *usage);

struct timespec pm_timespec(gint64 duration);

/* The time left until `deadline`, never negative. */
struct timespec pm_time_left(gint64 deadline);

void pm_sleep(gint64 duration);
void pm_sleep_until(gint64 instant);

/* A random gap of a Poisson process with the given mean. */
gint64 pm_exponential_gap(GRand *random, gint64 mean);

/* What any process has used, with its threads that have exited; -1 if there is none. */
gint64 pm_process_cpu_time(int pid);
