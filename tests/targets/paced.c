/*
 * paced MICROSECONDS [random]: a service whose requests take that long, in four equal stages, and
 * keep it busy for two fifths of the time. They arrive on a schedule, or at random.
 */
#include "target.h"

#include <math.h>

#define LOAD 0.4

static long rounds;

/* A chain of multiplications takes the same time wherever its code lies. */
#define STAGE(name, factor)                                                                        \
    static OWN_FRAME __attribute__((aligned(64))) void name(void)                                  \
    {                                                                                              \
        unsigned long value = 1;                                                                   \
        for (long i = 0; i < rounds; i++) {                                                        \
            value *= factor;                                                                       \
            __asm__ volatile("" : "+r"(value));                                                    \
        }                                                                                          \
    }

STAGE(first, 1000003)
STAGE(second, 1000033)
STAGE(third, 1000037)
STAGE(fourth, 1000039)

static OWN_FRAME void handle(void)
{
    first();
    second();
    third();
    fourth();
    KEEP_FRAME();
}

static void calibrate(double request)
{
    double least = INFINITY;
    rounds = 10000;
    for (int i = 0; i < 100; i++) {
        double began = seconds();
        handle();
        least = fmin(least, seconds() - began);
    }
    rounds = (long)((double)rounds * request / least);
}

int main(int argc, char **argv)
{
    double request = 1e-6 * (double)number_argument(argc, argv, 1, 250);
    int is_random = argc > 2 && strcmp(argv[2], "random") == 0;
    calibrate(request);
    prctl(PR_SET_TIMERSLACK, 1);
    announce("ready");
    for (double due = seconds();;) {
        handle();
        due += request / LOAD * (is_random ? -log(1 - drand48()) : 1);
        struct timespec until = {(time_t)due, (long)(1e9 * fmod(due, 1))};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
}
