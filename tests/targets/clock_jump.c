/*
 * Preloaded, it steps one program's calendar clock, and leaves the monotonic ones alone. The
 * symbolic link "clock" points to seconds to add, as in +60 and -60, or to a time to stay at.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    char setting[32] = "";
    long result = syscall(SYS_clock_gettime, clock, now);
    if (clock != CLOCK_REALTIME ||
        syscall(SYS_readlinkat, AT_FDCWD, "clock", setting, sizeof setting - 1) <= 0)
        return (int)result;
    if (*setting != '+' && *setting != '-')
        *now = (struct timespec){0};
    now->tv_sec += strtol(setting, NULL, 10);
    return 0;
}

/* GLib reads the calendar with this. */
int gettimeofday(struct timeval *now, void *zone)
{
    (void)zone;
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}
