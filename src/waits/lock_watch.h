/*
 * Reads a few contended locks in each stop. A running holder moves on within microseconds, so only
 * that can tell whether its stack is from within the critical section.
 */
#pragma once

#include "capture/stager.h"
#include "waits/futex.h"

enum { PM_WATCHED_LOCKS = 4 };

typedef struct {
    PmStager stager;
    const PmMemory *memory;
    struct {
        PmLock lock;
        guint last_wanted; /* 0 if the place is free */
    } places[PM_WATCHED_LOCKS];
    guint captures;
    PmLockWords staged[PM_WATCHED_LOCKS];
    gboolean has_staged;
    GArray *sightings; /* PmLockSighting, since the capture began */
} PmLockWatch;

typedef struct {
    int tid; /* of the thread that was stopped */
    PmLock lock;
    PmLockWords words;
} PmLockSighting;

void pm_lock_watch_init(PmLockWatch *watch, const PmMemory *memory);
void pm_lock_watch_deinit(PmLockWatch *watch);

/* It takes the place of the lock that has had no waiter for the longest time. */
void pm_lock_watch_add(PmLockWatch *watch, const PmLock *lock);

/* Drops the sightings, and the locks that have long had no waiter. */
void pm_lock_watch_end_capture(PmLockWatch *watch);
