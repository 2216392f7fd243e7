#include "base/clock.h"

#include <errno.h>
#include <math.h>

gint64 pm_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * PM_SECOND + now.tv_nsec;
}

gint64 pm_usage_cpu_time(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * PM_SECOND +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * PM_MICROSECOND;
}

gint64 pm_cpu_time(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return pm_usage_cpu_time(&usage);
}

struct timespec pm_timespec(gint64 duration)
{
    return (struct timespec){duration / PM_SECOND, duration % PM_SECOND};
}

struct timespec pm_time_left(gint64 deadline)
{
    gint64 left = deadline - pm_now();
    return pm_timespec(MAX(left, 0));
}

void pm_sleep(gint64 duration)
{
    pm_sleep_until(pm_now() + duration);
}

void pm_sleep_until(gint64 instant)
{
    struct timespec until = pm_timespec(instant);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

gint64 pm_exponential_gap(GRand *random, gint64 mean)
{
    double gap = -log1p(-g_rand_double(random)) * (double)mean;
    return (gint64)fmin(gap, (double)PM_NEVER / 2);
}

gint64 pm_process_cpu_time(int pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return used.tv_sec * PM_SECOND + used.tv_nsec;
}
