/* A made-up fleet whose truth is known. */
#pragma once

#include "profile/profile.h"

/* Each is a KEY=VALUE argument of simulate. Those that end in _b are as for A by default. */
typedef struct {
    double functions;
    double stacks; /* deep ones over the functions; 0 for one shallow stack each */
    double hosts, hosts_b;
    double captures, captures_b; /* of each host */
    double threads;
    double lockstep; /* 1: all threads of a capture are in one function */
    double variety;  /* the standard deviation of the logarithm of a host's weights */
    double drift;    /* like `variety`, for each run of 30 captures */
    double
        instants;  /* above 1, captures are bursts after random gaps, and each has its own drift */
    double paired; /* 1: both sides are on the same processes */
    double
        accounted; /* 1: captures have CPU time and requests, and only "suspect" changes its cost */
    double share, share_b; /* that of "suspect" */
    double slowdown;       /* a factor on the cost of all in B */
} World;

/* Calls `take` with each list of PmCapture, which it frees afterwards. */
void world_run(const World *world, guint32 seed, PmPool *pool,
               void (*take)(const GPtrArray *captures, void *data), void *data);
