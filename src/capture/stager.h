/* What else is read from the target at the instant of a thread's stack. */
#pragma once

#include "capture/thread.h"

typedef struct {
    int tid;
    const PmRegisters *registers; /* of a sleeper, little more than sp and pc */
    guint64 thread_pointer;       /* 0 if it is not known */
    const PmRegion *stack;        /* as just copied; may be NULL */
} PmStagedThread;

typedef struct PmStager PmStager;

struct PmStager {
    /*
     * Reads into memory that is ready beforehand. The thread may be stopped, and the tracer killed
     * at its deadline, so this must be brief, and must not allocate, lock or log.
     */
    void (*stage)(PmStager *stager, const PmStagedThread *thread);
    /* After the release, and only if the copy is good: gives the thread what was last staged. */
    void (*commit)(PmStager *stager, PmThread *thread);
    void (*begin_pass)(PmStager *stager);              /* optional */
    void (*renew)(PmStager *stager, PmThread *thread); /* optional: for one that has not run */
    gboolean needs_thread_pointer;                     /* a sleeper's takes a search */
    PmStager *next;
};

/* Those of one process. Each function calls the hook of its name in all of them. */
typedef struct {
    PmStager *first;
    PmDescriptorSearch search; /* set its process */
} PmStagers;

void pm_stagers_begin_pass(PmStagers *stagers, const PmMaps *maps);
void pm_stagers_stage(const PmStagers *stagers, const PmStagedThread *thread);
void pm_stagers_commit(const PmStagers *stagers, PmThread *thread);
void pm_stagers_renew(const PmStagers *stagers, PmThread *thread);

/* For a thread at rest, whose registers have been read. */
void pm_stagers_stage_resting(PmStagers *stagers, PmThread *thread, const PmRegion *stack);
