/* A recording's samples in time's order, thread by thread, as speedscope can show them. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const PmStack *stack;
    double seconds; /* of the samples in a row that have it */
} PmTraceSpan;

typedef struct {
    char *name;
    GArray *spans; /* PmTraceSpan */
    double seconds;
} PmThreadTrace;

typedef struct {
    GPtrArray *threads; /* PmThreadTrace */
    GHashTable *by_name;
} PmThreadTraces;

PmThreadTraces *pm_thread_traces_create(void);
void pm_thread_traces_destroy(PmThreadTraces *traces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmThreadTraces, pm_thread_traces_destroy)

/* For PM_TYPE_CPU or PM_TYPE_WALL. Each process's captures must come in time's order. */
void pm_thread_traces_add(PmThreadTraces *traces, const PmCapture *capture, PmType type);
