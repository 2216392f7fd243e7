/* What a thread waits for, and the samples that waits for locks give. */
#pragma once

#include "profile/stack.h"

/* Stores and batches keep the numbers of the locks. */
typedef enum {
    PM_WAIT_MUTEX,
    PM_WAIT_RWLOCK,
    PM_WAIT_FILE_LOCK,
    PM_WAIT_GIL,
    PM_WAIT_MONITOR,
    PM_LOCK_KINDS, /* only a wait for one of those is contention */
    PM_WAIT_CONDITION = PM_LOCK_KINDS,
    PM_WAIT_JOIN,
    PM_WAIT_FUTEX, /* of unknown purpose */
    PM_WAIT_CHILD,
    PM_WAIT_PIPE,
    PM_WAIT_SOCKET,
    PM_WAIT_KINDS,
    PM_WAIT_NONE = PM_WAIT_KINDS,
} PmWaitKind;

static inline gboolean pm_wait_is_for_lock(PmWaitKind kind)
{
    return kind < PM_LOCK_KINDS;
}

/* In JSON, and what people call it. */
const char *pm_wait_kind_name(PmWaitKind kind);
const char *pm_wait_kind_title(PmWaitKind kind);

/* PM_WAIT_NONE for an unknown name, and for NULL. */
PmWaitKind pm_wait_kind_of(const char *name);

/* Texts and stacks belong to a pool, and each may be NULL. IDs are as pmprof sees them, or 0. */
typedef struct {
    int tid;
    PmWaitKind kind;
    guint64 address;   /* 0 unless it is in memory */
    const char *name;  /* a symbol with its offset, a path, or a socket's own address */
    const char *peer;  /* a socket's other address */
    gboolean is_timed; /* so it is in no deadlock */
    int holder_tid;    /* also the thread that is joined */
    int holder_pid;    /* for what processes hold: a file lock, a child, or the other end */
    const char *holder_name;
    gboolean has_holder_exited;
    const PmStack *holder_stack; /* from an instant at which it held the lock */
    guint deadlock;              /* the number of the cycle that the thread is in, from 1; or 0 */
} PmWait;

/* A table of `waits` by their threads' IDs, as pointers. NULL has none. */
GHashTable *pm_waits_by_tid(const GArray *waits);

/* The PmWait of each deadlock, in arrays. Each thread is followed by the holder of its lock. */
GPtrArray *pm_waits_deadlocks(const GArray *waits);

/* The leaf that stands in for the stack of a holder. */
#define PM_UNKNOWN_HOLDER "[unknown holder]"
#define PM_EXITED_HOLDER "[exited holder]"

/*
 * `count` threads that wait for a lock. Both stacks have a root that names the lock in the same way
 * in each process, as "[mutex table_lock]" or "[mutex in Cart::add]".
 */
typedef struct {
    PmWaitKind kind;
    const char *thread, *experiments; /* the waiters' */
    const PmStack *waiter, *holder;
    guint count;
    gboolean is_deadlocked;
} PmLockSample;
