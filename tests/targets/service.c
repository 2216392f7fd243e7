/*
 * The service that pauses are measured on: THREADS threads, each 30 frames of 400 bytes deep, of
 * which one spins and the rest wait in epoll_wait. On SIGTERM it prints, as JSON, the stops that
 * the spinning thread saw, and how often the others were woken.
 */
#include "target.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/resource.h>

enum { DEPTH = 30, FRAME_BYTES = 400, MAX_STOPS = 1 << 20, STACK_BYTES = 128 << 10 };

static atomic_int started, interruptions;
static volatile sig_atomic_t ending;
static double stops[MAX_STOPS];
static atomic_int stop_count;
static atomic_long busy_switches;
static int epoll_fd;

static long voluntary_switches(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return usage.ru_nvcsw;
}

static long sleeper_switches(void)
{
    return voluntary_switches(RUSAGE_SELF) - voluntary_switches(RUSAGE_THREAD) - busy_switches;
}

/* A gap is a stop, and no mere preemption, if the thread gave up its CPU during it. */
OWN_FRAME static void spin(void)
{
    long switches = voluntary_switches(RUSAGE_THREAD);
    for (double before_last = seconds(), last = before_last; !ending;) {
        long now_switches = voluntary_switches(RUSAGE_THREAD);
        double now = seconds();
        if (now_switches != switches && stop_count < MAX_STOPS)
            stops[stop_count++] = now - before_last;
        busy_switches = switches = now_switches;
        before_last = last;
        last = now;
    }
}

OWN_FRAME static void wait_for_work(void)
{
    for (struct epoll_event event; !ending;)
        if (epoll_wait(epoll_fd, &event, 1, -1) < 0 && errno == EINTR)
            interruptions++;
}

OWN_FRAME static void descend(int depth, void (*leaf)(void))
{
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    if (depth > 1) {
        descend(depth - 1, leaf);
    } else {
        started++;
        leaf();
    }
    frame[1] = frame[0];
}

static void *worker(void *is_busy)
{
    descend(DEPTH, is_busy ? spin : wait_for_work);
    return NULL;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    int threads = (int)number_argument(argc, argv, 1, 64);
    sigset_t term = block_signal(SIGTERM);
    epoll_fd = epoll_create1(0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t busy, other;
    for (int i = 2; i < threads; i++)
        must(pthread_create(&other, &attributes, worker, NULL) == 0, "pthread_create");
    must(pthread_create(&busy, &attributes, worker, &busy) == 0, "pthread_create");
    while (started < threads - 1)
        usleep(1000);
    usleep(20000); /* the last ones are still on their way into epoll_wait */
    long wakes_before = sleeper_switches();
    int earlier_stops = stop_count;
    announce("ready");

    while (sigwaitinfo(&term, NULL) < 0)
        interruptions++;
    usleep(20000); /* lets the spinning thread note its last stop */
    long wakes = sleeper_switches() - wakes_before;
    int count = stop_count - earlier_stops;
    ending = 1;
    pthread_join(busy, NULL);
    double *seen = stops + earlier_stops;
    qsort(seen, count, sizeof *seen, compare);
    printf("{\"stops\": %d, \"median_us\": %.1f, \"max_us\": %.1f, \"sleeper_wakes\": %ld, "
           "\"eintrs\": %d}\n",
           count, count ? 1e6 * seen[count / 2] : 0, count ? 1e6 * seen[count - 1] : 0, wakes,
           interruptions);
    return 0;
}
