/* This runs inside the user's program, so it uses only libc, and prints nothing. */
#include "preload/dump_timer.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000L
#define LEAST_GAP (SECOND / 100)
enum { GAPS_IN_AN_AGE = 32, GAP_PER_COST = 20 };

extern int mallctl(const char *name, void *old, size_t *old_size, void *value, size_t size)
    __attribute__((weak));

static char prefix[PATH_MAX / 2], last_path[PATH_MAX];
static pid_t owner;
static long interval;
static unsigned sequence;
static pthread_t timer_thread;
static sem_t stop, done;
static bool is_pacing, wants_last_dump;

static long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* The dump gets its name only when it is whole. */
static void dump(const char *kind)
{
    static char partial[PATH_MAX];
    const char *path = partial;
    snprintf(partial, sizeof partial, "%s.partial", prefix);
    snprintf(last_path, sizeof last_path, "%s.%u.%s.heap", prefix, sequence++, kind);
    if (mallctl("prof.dump", NULL, NULL, (void *)&path, sizeof path) == 0)
        rename(partial, last_path);
}

/* Keeps what this library allocates out of the profile. Returns how it was before. */
static bool set_sampling(bool is_active)
{
    bool was_active = true;
    mallctl("thread.prof.active", &was_active, &(size_t){sizeof was_active}, &is_active,
            sizeof is_active);
    return was_active;
}

static long longer(long a, long b)
{
    return a > b ? a : b;
}

static long gap_at(long age)
{
    long gap = age / GAPS_IN_AN_AGE;
    return interval > 0 ? interval : gap > SECOND ? SECOND : longer(gap, LEAST_GAP);
}

/* With descriptors of its own, a dump cannot meet the program closing or reusing them. */
static void stand_apart(void)
{
    close_range(0, UINT_MAX, CLOSE_RANGE_UNSHARE);
    prctl(PR_SET_NAME, "pmprof-pacer");
}

static void *pace(void *unused)
{
    stand_apart();
    for (long began = now(CLOCK_MONOTONIC), cost = 0;;) {
        long due = now(CLOCK_MONOTONIC);
        due += longer(gap_at(due - began), GAP_PER_COST * cost);
        bool is_over = sem_clockwait(&stop, CLOCK_MONOTONIC,
                                     &(struct timespec){due / SECOND, due % SECOND}) == 0;
        long before = now(CLOCK_THREAD_CPUTIME_ID);
        if (is_over ? wants_last_dump : access(last_path, F_OK) != 0)
            dump("m");
        if (is_over)
            return unused;
        cost = now(CLOCK_THREAD_CPUTIME_ID) - before;
    }
}

static bool start_thread(pthread_t *thread, void *(*run)(void *))
{
    bool was_active = set_sampling(false);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    set_sampling(was_active);
    return has_started;
}

/* A fork has no such thread, and its heap is for the most part its parent's. */
static void stop_pacing(bool with_dump)
{
    if (getpid() == owner && __atomic_exchange_n(&is_pacing, false, __ATOMIC_SEQ_CST)) {
        wants_last_dump = with_dump;
        sem_post(&stop);
        pthread_join(timer_thread, NULL);
    }
}

/*
 * After pthread_exit in the first thread, the process ends with its last, so ours must not stay.
 * It is also the last chance of a dump that has the memory map.
 */
static void on_first_thread_exit(void *unused __attribute__((unused)))
{
    stop_pacing(true);
}

__attribute__((constructor)) static void begin(void)
{
    const char *directory = getenv(PM_PACER_DIRECTORY), *gap = getenv(PM_PACER_INTERVAL);
    if (!mallctl || !directory || !gap)
        return;
    owner = getpid();
    interval = strtol(gap, NULL, 10);
    snprintf(prefix, sizeof prefix, "%s/%ld.%d", directory, now(CLOCK_MONOTONIC), owner);
    sem_init(&stop, 0, 0);
    sem_init(&done, 0, 0);
    pthread_key_t key;
    is_pacing = pthread_key_create(&key, on_first_thread_exit) == 0 &&
                pthread_setspecific(key, &stop) == 0 && start_thread(&timer_thread, pace);
}

/* It never returns: if it were the last thread to, libc would exit a second time. */
static void *dump_last(void *unused __attribute__((unused)))
{
    stand_apart();
    dump("f");
    sem_post(&done);
    for (;;)
        pause();
    return NULL;
}

/* jemalloc refuses a dump to a thread whose own data it has already torn down. */
static void dump_at_exit(int status __attribute__((unused)), void *unused __attribute__((unused)))
{
    pthread_t thread;
    if (start_thread(&thread, dump_last))
        TEMP_FAILURE_RETRY(sem_wait(&done));
}

/* A handler that is added while the program exits runs after every library's destructors. */
__attribute__((destructor)) static void end(void)
{
    stop_pacing(false);
    if (getpid() == owner)
        on_exit(dump_at_exit, NULL);
}
