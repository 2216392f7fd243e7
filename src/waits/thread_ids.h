/* Finds a thread by what the target calls it: its ID in its own PID namespace, or its pthread_t. */
#pragma once

#include "capture/thread.h"

typedef struct {
    const PmProcess *process;
    const GPtrArray *threads; /* PmThread */
    gboolean has_own_namespace;
    GHashTable *by_id; /* the threads before `indexed`; NULL until one is looked for */
    guint indexed;
} PmThreadIds;

void pm_thread_ids_init(PmThreadIds *ids, const PmProcess *process);

/* For each new list of threads. NULL only frees what it holds. */
void pm_thread_ids_reset(PmThreadIds *ids, const GPtrArray *threads);

int pm_thread_ids_inner(const PmThreadIds *ids, PmThread *thread);

/* Each gives NULL if there is none. */
PmThread *pm_thread_ids_find(PmThreadIds *ids, int inner_id);
PmThread *pm_thread_ids_find_pthread(const PmThreadIds *ids, guint64 pthread);

/* The thread in whose descriptor `address` is, as that of a join's futex is. */
PmThread *pm_thread_ids_find_described(PmThreadIds *ids, const PmMaps *maps, guint64 address,
                                       int likely_id);

/* Whether no thread has that ID now, not even one that is newer than the list. */
gboolean pm_thread_ids_is_gone(PmThreadIds *ids, int inner_id);
