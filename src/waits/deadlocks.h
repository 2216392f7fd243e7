/*
 * Threads are read at different instants, so a cycle of waits may never have been there all at
 * once. It is a deadlock only if all its threads sleep in those waits, then each lock names the
 * next thread, and then none of them has run.
 */
#pragma once

#include "waits/locks.h"

/* One thread's wait for another, which no timeout ends. */
typedef struct {
    PmThread *thread, *holder;
    PmFutexWait futex;
    PmLock lock;
    guint wait; /* the index of its PmWait */
} PmWaitEdge;

/* Sets `deadlock` in those of `waits` that are in one. `edges` has at most one for a thread. */
void pm_deadlocks_find(PmSpace *space, PmThreadIds *ids, const GArray *edges, GArray *waits);
