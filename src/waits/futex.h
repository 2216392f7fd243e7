/*
 * A wait on a futex, and the locks that glibc builds on one. All of it is the target's word, and
 * an ID that comes from here has yet to be found among the live threads.
 */
#pragma once

#include "arch/syscall.h"
#include "profile/wait.h"

typedef struct {
    guint64 address;
    guint32 value; /* that the word had */
    gboolean is_timed, is_private, inherits_priority;
    gboolean is_plain; /* FUTEX_WAIT, with which glibc waits for a mutex but not for a condition */
} PmFutexWait;

/* A core has a call's arguments, but may lack its number. */
enum { PM_UNKNOWN_SYSCALL = -2 };

/* FALSE if the call is no wait on a futex. */
gboolean pm_futex_wait_of(const PmSyscall *call, const PmMemory *memory, PmFutexWait *wait);

/* How a lock records its holder. */
typedef enum {
    PM_LOCK_NO_HOLDER,
    PM_LOCK_GLIBC_MUTEX,
    PM_LOCK_GLIBC_RWLOCK,
    PM_LOCK_PRIORITY_INHERITING,
    PM_LOCK_OF_RUNTIME,
} PmLockLayout;

typedef struct {
    PmLockLayout layout;
    PmWaitKind kind;
    guint64 address;
    guint64 words_at; /* where its PmLockWords begin */
} PmLock;

typedef struct {
    guint32 word[8];
} PmLockWords;

/* Those that cannot be read are 0. It does not allocate. */
PmLockWords pm_lock_read(const PmLock *lock, const PmMemory *memory);

/* What the words around a futex look like, if it is glibc's. A condition may pass for a lock. */
PmLock pm_lock_guess(const PmFutexWait *wait, const PmMemory *memory);

/* For a wait that is known to be in one of glibc's rwlock functions. */
PmLock pm_lock_of_rwlock(const PmFutexWait *wait);

/* In the target's PID namespace; 0 if it is free or shared, or the words are no such lock's. */
int pm_lock_holder_id(const PmLock *lock, const PmLockWords *words);
