/* What the test programs share. Each prints "ready" once it is in the state that a test wants. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function from being inlined, cloned or merged with another. */
#if defined(__clang__)
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif

/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static inline void must(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

/* Also lets a test's pmprof, which is no ancestor, attach under Yama. */
static inline void announce(const char *word)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts(word);
    fflush(stdout);
}

static inline double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline long number_argument(int argc, char **argv, int index, long otherwise)
{
    return index < argc ? strtol(argv[index], NULL, 10) : otherwise;
}

static inline sigset_t block_signal(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return set;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    must(pthread_create(&thread, NULL, run, argument) == 0, "pthread_create");
    return thread;
}

static inline __attribute__((always_inline)) void burn(long rounds)
{
    for (long i = 0; i < rounds; i++)
        __asm__ volatile("");
}

typedef struct {
    const char *name;
    void (*run)(void);
} Mode;

/* Runs the mode that the first argument names. The list ends with an empty entry. */
static inline int run_mode(const Mode *modes, int argc, char **argv)
{
    for (; argc > 1 && modes->name; modes++) {
        if (strcmp(modes->name, argv[1]) == 0) {
            modes->run();
            return 0;
        }
    }
    fputs("unknown mode\n", stderr);
    return 2;
}
