/*
 * A capture: what every thread of one process was doing at one moment. With a burst, it also has
 * the running threads of the moments that followed.
 */
#pragma once

#include "base/json.h"
#include "profile/stack.h"
#include "profile/usage.h"
#include "profile/wait.h"

/* Stores and batches keep the states' numbers. */
typedef enum {
    PM_STATE_RUNNING,  /* on a CPU */
    PM_STATE_SLEEPING, /* in a wait that a signal can end */
    PM_STATE_BLOCKED,  /* in a wait that no signal can end, mostly for a disk */
    PM_STATE_STOPPED,  /* by job control or a debugger */
    PM_STATE_QUEUED,   /* ready to run, and waiting for a CPU or for its cgroup's quota */
    PM_STATE_COUNT,
    PM_STATE_UNKNOWN = PM_STATE_COUNT, /* in a core file, whose capture is never stored */
} PmState;

/* NULL for PM_STATE_UNKNOWN. */
const char *pm_state_name(PmState state);

/* `count` threads that look alike. The text and the stack belong to a pool. */
typedef struct {
    int tid;          /* 0 once threads have been merged */
    const char *name; /* NULL if a core file does not tell it */
    PmState state;
    const char *experiments; /* a set: see experiments.h */
    const PmStack *stack;
    guint count; /* 0 for CPU time that has no sample */
    double cpu;  /* of running threads, in seconds, by the kernel; 0 if it was not measured */
    gboolean holds_gil; /* CPython's, when its stack was taken; it is not stored */
} PmSample;

/* The one frame of such a stack. */
#define PM_UNSAMPLED "[unsampled]"

/* The sample for such time. `name` and `experiments` are the pool's. */
PmSample pm_sample_unsampled(PmPool *pool, const char *name, const char *experiments, double cpu);

#define PM_UNKNOWN G_GINT64_CONSTANT(-1)

typedef enum {
    PM_HEAP_RSS,
    PM_HEAP_ANONYMOUS,
    PM_HEAP_SWAP,
    PM_HEAP_ARENAS,
    PM_HEAP_SYSTEM, /* what the allocator holds, in use or free */
    PM_HEAP_MMAPPED,
    PM_HEAP_IN_USE,
    PM_HEAP_FREE,
    PM_HEAP_MANAGED, /* a .NET heap: the sum of the five parts that follow */
    PM_HEAP_GEN0,
    PM_HEAP_GEN1,
    PM_HEAP_GEN2,
    PM_HEAP_LARGE,
    PM_HEAP_PINNED,
    PM_HEAP_FIGURE_COUNT,
} PmHeapFigure;

/* Those before the managed ones. Most processes have no others, and spend no room on them. */
#define PM_HEAP_NATIVE_COUNT PM_HEAP_MANAGED

typedef struct {
    const char *allocator;               /* NULL if unknown */
    gint64 figure[PM_HEAP_FIGURE_COUNT]; /* each may be PM_UNKNOWN */
} PmHeap;

/* How many figures are worth writing: all, or PM_HEAP_NATIVE_COUNT if no later one is known. */
int pm_heap_figures_used(const gint64 figure[PM_HEAP_FIGURE_COUNT]);

/* The figure's key in JSON. */
const char *pm_heap_figure_name(PmHeapFigure figure);

/* What people call the figure. */
const char *pm_heap_figure_title(PmHeapFigure figure);

/* What one stack has allocated and not yet freed. The stack belongs to a pool. */
typedef struct {
    const PmStack *stack;
    gint64 objects, bytes; /* unbiased estimates, rounded; each is at least 1 */
} PmAllocation;

/* Far above real values, and low enough that no sum overflows. */
#define PM_MAX_LIVE (G_GINT64_CONSTANT(1) << 50)

/* A heap dump: the live allocations of a process at one moment, by the stack that made them. */
typedef struct {
    const char *experiments; /* the process's set (see experiments.h), from a pool */
    gint64 sample_bytes;     /* the mean gap between sampled bytes; 1 if all were seen */
    GArray *allocations;     /* PmAllocation; a stack may be there more than once */
} PmHeapDump;

/* One program in one process, with one set of labels. It is reference-counted. */
typedef struct {
    PmId id;
    int pid;
    char *program;
    json_t *labels;
} PmOrigin;

PmOrigin *pm_origin_create(PmId id, int pid, const char *program, json_t *labels);
void pm_origin_unref(PmOrigin *origin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmOrigin, pm_origin_unref)

/* The hash of a label's value. A missing one counts as empty. */
PmId pm_origin_label_id(const PmOrigin *origin, const char *key);

/* The signal that a core file was written for. */
typedef struct {
    int number; /* 0 if there was none */
    int tid;
    gboolean has_address;
    guint64 address; /* of the fault */
} PmSignal;

char *pm_signal_name(int number);

/* The origin and the time identify a capture everywhere, so a lone dump needs its own time. */
typedef struct {
    PmOrigin *origin;
    gint64 time_us; /* of a core file, it may be PM_UNKNOWN */
    const char *engine;
    gint64 pause; /* the longest that any thread was stopped; PM_UNKNOWN for a core file */
    guint stops;  /* how many threads were; it is not stored */
    PmSignal signal;
    gint64 period;  /* the mean gap between captures when this one was due; 0 for a lone one */
    double weight;  /* how many processes this one stands for, when targets were drawn by lot */
    guint instants; /* at which its running samples were taken; the others are of the first */
    PmHeap heap;
    GArray *samples;  /* PmSample */
    GArray *usage;    /* PmUsageRow, for the time since the last capture that had any */
    PmHeapDump *dump; /* NULL for most. A capture may have threads, a dump or both */
    /* Both are NULL if nobody looked at what its threads wait for. */
    GArray *waits;        /* PmWait, in the order of the samples; it is not stored */
    GArray *lock_samples; /* PmLockSample, of its first instant */
} PmCapture;

PmCapture *pm_capture_create(PmOrigin *origin);
void pm_capture_destroy(PmCapture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCapture, pm_capture_destroy)

/* Gives a capture that has none an empty dump, which it owns. */
PmHeapDump *pm_capture_add_dump(PmCapture *capture, const char *experiments, gint64 sample_bytes);

/* Rounds two estimates to the nearest whole numbers. Less than half a byte adds nothing. */
void pm_heap_dump_add(PmHeapDump *dump, const PmStack *stack, double objects, double bytes);

/* An empty list that owns the captures added to it. */
GPtrArray *pm_capture_list_create(void);

/* The seconds of a thread's time that one sample stands for. A lone capture counts as one. */
double pm_sample_seconds(gint64 period, double weight);

enum { PM_MAX_INSTANTS = 1 << 20 };

/* The same for one of a capture's samples, of which the running ones share a burst's time. */
double pm_capture_sample_seconds(const PmCapture *capture, PmState state);
