/*
 * requests [KEY=VALUE...]: a service whose requests take about a millisecond, in four functions.
 *   rate=N     requests a second for each thread, or 0 for no rest; random=1 for Poisson arrivals
 *   threads=N  brief=1 serves each request in a thread of its own
 *   all=X      everything takes X times as long; lookup=X for that function alone
 *   tags=X     requests take turns at the experiments A and B, and B's take X times as long
 *   count=N    each thread ends after so many
 *   held=1     it begins at SIGUSR1, and stays after the last request
 * SIGTERM ends it. Its last line has the truth.
 */
#include "target.h"

#include <math.h>
#include <pmprof.h>
#include <stdatomic.h>

#ifdef UNCOUNTED
#define pmprof_count_request()
#endif

atomic_ulong requests_served;

static char **arguments;
static double all, lookup_factor, tags;
static atomic_int is_ending;

static double setting(const char *key, double otherwise)
{
    for (char **each = arguments; *each; each++)
        if (strncmp(*each, key, strlen(key)) == 0 && (*each)[strlen(key)] == '=')
            return strtod(*each + strlen(key) + 1, NULL);
    return otherwise;
}

/* A chain of multiplications takes the same time wherever its code lies. */
#define STAGE(name, factor)                                                                        \
    static OWN_FRAME __attribute__((aligned(64))) void name(double rounds)                         \
    {                                                                                              \
        unsigned long value = 1;                                                                   \
        for (long left = (long)rounds; left > 0; left--) {                                         \
            value *= factor;                                                                       \
            __asm__ volatile("" : "+r"(value));                                                    \
        }                                                                                          \
    }

STAGE(parse, 1000003)
STAGE(lookup, 1000033)
STAGE(render, 1000037)
STAGE(compress, 1000039)

static OWN_FRAME void *handle(void *is_b)
{
    double rounds = 1e6 * all * (is_b ? tags : 1);
    if (tags > 0)
        pmprof_set_experiment(is_b ? "B" : "A");
    parse(0.2 * rounds);
    lookup(0.3 * rounds * lookup_factor);
    render(0.35 * rounds);
    compress(0.15 * rounds);
    pmprof_count_request();
    pmprof_clear_experiment();
    requests_served++;
    return NULL;
}

static void *serve(void *unused)
{
    double rate = setting("rate", 0), count = setting("count", INFINITY), due = seconds();
    int is_random = setting("random", 0) > 0, is_brief = setting("brief", 0) > 0;
    unsigned short seed[3] = {(unsigned short)gettid()};
    for (long i = 0; (double)i < count && !is_ending; i++) {
        void *is_b = tags > 0 && i % 2 ? &tags : NULL;
        if (is_brief)
            pthread_join(start_thread(handle, is_b), NULL);
        else
            handle(is_b);
        if (rate == 0)
            continue;
        due += (is_random ? -log(1 - erand48(seed)) : 1) / rate;
        struct timespec until = {(time_t)due, (long)(1e9 * fmod(due, 1))};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
    return unused;
}

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static void end(int number)
{
    is_ending = number;
}

int main(int argc, char **argv)
{
    arguments = argv + (argc > 0);
    all = setting("all", 1);
    lookup_factor = setting("lookup", 1);
    tags = setting("tags", 0);
    int is_held = setting("held", 0) > 0, count = (int)setting("threads", 1);
    sigset_t go = block_signal(SIGUSR1);
    signal(SIGTERM, end);
    announce("ready");
    if (is_held)
        sigwaitinfo(&go, NULL);
    double before = cpu_seconds();
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        threads[i] = start_thread(serve, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("{\"cpu\": %f, \"requests\": %lu}\n", cpu_seconds() - before,
           (unsigned long)requests_served);
    fflush(stdout);
    while (is_held && !is_ending)
        usleep(100000);
    return 0;
}
