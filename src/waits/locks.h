/* Which lock a sleeper waits for, and which thread a lock's words name. */
#pragma once

#include "symbols/space.h"
#include "waits/callers.h"
#include "waits/futex.h"
#include "waits/thread_ids.h"

/* A first guess, which needs no stack. Its kind may be PM_WAIT_NONE. */
PmLock pm_locks_guess(PmSpace *space, PmThreadIds *ids, PmThread *thread, const PmFutexWait *wait);

/* The final word, once the stack has names. For a join it sets `*joined`, if that thread is known.
 */
PmLock pm_locks_identify(PmSpace *space, PmThreadIds *ids, const PmThread *thread,
                         const PmFutexWait *wait, PmCallers callers, const PmLock *guess,
                         PmThread **joined);

/* NULL unless it is one of the process's live threads. */
PmThread *pm_locks_holder(PmSpace *space, PmThreadIds *ids, const PmLock *lock,
                          const PmLockWords *words);

/* For a lock with no such holder: whether it names one that has exited. */
gboolean pm_locks_is_abandoned(PmSpace *space, PmThreadIds *ids, const PmLock *lock,
                               const PmLockWords *words);
