/* The holder of each lock that a capture's threads wait for, with its stack while it held it. */
#pragma once

#include "capture/snapshot.h"
#include "waits/lock_watch.h"
#include "waits/locks.h"

typedef struct {
    PmLock lock;
    PmThread *holder;  /* NULL if it is not known */
    PmThread *holding; /* the holder or a later copy of it, whose stack is of the hold; or NULL */
    gboolean has_holder_exited;
} PmHolding;

typedef struct {
    PmSpace *space;
    PmSnapshot *snapshot; /* NULL if no thread can be copied */
    PmThreadIds *ids;
    PmLockWatch watch;
    GHashTable *holdings; /* by the lock's address */
    GPtrArray *copies;    /* PmThread: of holders whose own samples would not do */
} PmHolders;

void pm_holders_init(PmHolders *holders, PmSpace *space, PmSnapshot *snapshot, PmThreadIds *ids);
void pm_holders_deinit(PmHolders *holders);

/* Just after the threads were copied. It may stop a holder once more. */
void pm_holders_add(PmHolders *holders, const PmLock *lock);

/* NULL unless that very lock was added. */
const PmHolding *pm_holders_find(const PmHolders *holders, const PmLock *lock);

void pm_holders_end_capture(PmHolders *holders);
