/*
 * A language runtime, whose frames or heap the native tools cannot read.
 *
 * Each has a folder here, and a PmRuntimeType in registry.c. A process has at most one. All that a
 * hook reads is the target's word: bound every length and every walk.
 */
#pragma once

#include "capture/stager.h"
#include "runtime/perf_map.h"
#include "symbols/space.h"

typedef struct PmGraph PmGraph;
typedef struct PmHeapTarget PmHeapTarget;

/* The most that a runtime can stage for one thread. */
enum { PM_MAX_STAGED_BYTES = 64 << 10 };

/* The name of a frame that moved or was freed while it was read. */
#define PM_UNCONFIRMED "[unconfirmed]"

typedef enum {
    PM_STEP_DECLINED,
    PM_STEP_TO_CALLER,
    PM_STEP_AT_ROOT,
    PM_STEP_LOST, /* the frame is the runtime's, and a guess at its caller could be wrong */
} PmStep;

/* Where the native unwinder has come to. */
typedef struct {
    const PmThread *thread; /* NULL if only a stack was copied */
    const PmMemory *stack;
    const GArray *sites; /* PmSite, leaf first, up to this frame's */
    PmSite *site;        /* the last of them. `step` may set its `detail` for the later hooks */
    const PmRegisters *registers;
} PmWalkedFrame;

/* A finished walk, native or GDB's, live or from a core. */
typedef struct {
    const PmThread *thread; /* it may lack its staged bytes */
    GArray *sites;          /* PmSite, leaf first */
    gboolean keeps_native;  /* --native: the runtime's own C frames are not folded away */
    gboolean complete;      /* to be cleared if some of the runtime's frames are missing */
    gboolean holds_gil;     /* to be set if the thread held its interpreter's global lock */
} PmMerge;

/* A lock that is the runtime's own. */
typedef struct {
    PmWaitKind kind;
    guint64 address;
    guint64 words_at; /* of the 32 bytes that tell its holder */
} PmRuntimeLock;

/* A thread by one of its names, or zeros. The ID is that in the target's PID namespace. */
typedef struct {
    int id;
    guint64 pthread;
} PmRuntimeHolder;

/* When a whole process may be frozen for a copy. Both functions are optional. */
typedef struct {
    /* A thread for which this holds is let run on for a moment, a number of times. */
    gboolean (*is_ill_timed)(const PmRegisters *registers, const void *data);
    /* While it fails, with PM_ERROR_UNAVAILABLE, no stop begins, and one that has begun ends. */
    gboolean (*check_moment)(const void *data, GError **error);
    const void *data;
    gboolean spares_sleepers; /* a thread in a system call is never ill timed */
} PmFreezeTiming;

/* Only the first four members are required. */
typedef struct {
    const char *id;   /* in JSON, and the module of its merged frames */
    const char *name; /* in messages */
    /*
     * The `state` of the hooks, or NULL. Tried on each new map. If the runtime is there but cannot
     * be read, it sets `*unread` to a new text such as "Python 3.8", and is not tried again.
     */
    void *(*recognise)(PmSpace *space, char **unread);
    void (*close)(void *state);
    /* The process has run, so what is cached must be checked again. */
    void (*refresh)(void *state);

    /* Stacks, in the order of a capture. */

    /* Fills `buffer`, under the rules of PmStager's `stage`, and returns how much it used. */
    gsize (*stage)(void *state, const PmStagedThread *thread, guint8 buffer[PM_MAX_STAGED_BYTES]);
    gboolean needs_thread_pointer; /* for that */
    /* Asked first at each frame of the native unwinder. GDB's result then replaces no such step. */
    PmStep (*step)(void *state, const PmWalkedFrame *frame, PmRegisters *caller);
    /* It may drop sites, and insert some that are `is_merged`. */
    void (*merge)(void *state, PmMerge *merge);
    /*
     * For a merged site, or one in generated code: appends PmPosition, innermost first, or nothing
     * to leave it to the perf map. A merged site is then PM_UNCONFIRMED. FALSE if it can name
     * nothing in this process.
     */
    gboolean (*name_site)(void *state, const PmSite *site, GArray *positions);
    PmPerfMapParser parse_perf_map;
    const char *perf_map_advice; /* how to make it write one */

    /* Its locks: both hooks or neither. The first says whether a wait on `futex` is for one. */

    gboolean (*find_lock)(void *state, int thread_id, guint64 futex, PmRuntimeLock *lock);
    PmRuntimeHolder (*find_holder)(void *state, guint64 lock, const void *words);

    /* Its heap. */

    /* Sets the managed figures, and `*version` unless that is NULL. Without `may_wait`, a
     * collection that is under way leaves them unset. */
    gboolean (*read_heap)(void *state, gboolean may_wait, PmHeap *heap, char **version,
                          GError **error);
    /* As pm_census_take. */
    PmGraph *(*take_census)(PmHeapTarget *target, gint64 max_pause, GError **error);
    /* The path of memory that it shares with itself alone, and that a census must copy. */
    const char *own_memory;

    /* Cores. */

    PmFreezeTiming (*core_timing)(void *state);
    /* Opens a file to embed though it is not mapped, and sets its path; or returns -1. */
    int (*open_core_file)(void *state, char **path);
    /* How the names of its files of code end, if they are not ELF. They are embedded too. */
    const char *code_suffix;
} PmRuntimeType;

/* In the order in which they are tried, and ending with NULL. */
extern const PmRuntimeType *const pm_runtime_types[];

/* What is kept of one process. */
typedef struct {
    PmStager stager;           /* for a type with `stage`: fills a thread's `staged` */
    const PmRuntimeType *type; /* all zeros until one is recognised, and then final */
    void *state;
    char *unread; /* the runtime that is there, if it cannot be read */
    gboolean has_logged_unread;
    guint8 *staged;
    gsize staged_size;
    PmPerfMap *perf_map;
    gboolean has_read_perf_map; /* since the space's last refresh */
} PmRuntime;

/* Never NULL, and owned by the space. Not for use in a stop. */
PmRuntime *pm_runtime_of(PmSpace *space);

/* Calls the hook of that name. For a runtime that is not read, it logs that once. */
void pm_runtime_merge(PmSpace *space, PmMerge *merge);

/* Whether any runtime has this as its `own_memory`, or ending in its `code_suffix`. */
gboolean pm_runtime_is_own_memory(const char *path);
gboolean pm_runtime_is_code_file(const char *path);
