/* The threads of a traced process, and their rows in its trace. */
#pragma once

#include "heap/trace/live_blocks.h"
#include "profile/heap_trace.h"

typedef struct {
    int tid;
    const char *name;
    guint row;       /* its index in the trace, plus one; 0 until it allocates */
    PmBlock resized; /* what it has given to realloc; its address is 0 if there is none */
    gboolean has_unmapped;
} PmTracedThread;

typedef struct {
    PmTrace *trace;
    const char *first_name;
    GHashTable *by_tid, *shared_rows;
    PmTracedThread *last;
} PmTracedThreads;

void pm_traced_threads_init(PmTracedThreads *threads, PmTrace *trace, PmPool *pool);
void pm_traced_threads_deinit(PmTracedThreads *threads);

/* Adds it if it is new. */
PmTracedThread *pm_traced_thread(PmTracedThreads *threads, int tid);

/* The number has gone to a new thread. */
void pm_traced_thread_renew(PmTracedThreads *threads, PmTracedThread *thread);
void pm_traced_thread_rename(PmTracedThreads *threads, PmTracedThread *thread, const char *name);

/* After the first thousand, threads of one name share a row, so that the trace stays bounded. */
guint pm_traced_thread_row(PmTracedThreads *threads, PmTracedThread *thread);
