#include "waits/futex.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum { LOCK_PI2 = 13, FIRST_PAGE = 4096, MAX_ID = 1 << 22, MAX_USERS = 1 << 17 };

/* struct __pthread_mutex_s. A waiter has set its first word to CONTENDED. */
enum { MUTEX_STATE, MUTEX_DEPTH, MUTEX_OWNER, MUTEX_USERS, MUTEX_KIND };
enum { CONTENDED = 2, KIND_ROBUST = 16, KIND_BITS = 0x3f3 };

/* struct __pthread_rwlock_arch_t. Before 2.25, the second to sixth words were other counters. */
enum {
    RW_STATE,
    RW_OLD_READERS,
    RW_PHASE_FUTEX,
    RW_WRITERS_FUTEX,
    RW_PAD,
    RW_OTHER_PAD,
    RW_WRITER
};
enum { WRITE_LOCKED = 3, READERS_WAIT = 4 };

gboolean pm_futex_wait_of(const PmSyscall *call, const PmMemory *memory, PmFutexWait *wait)
{
    guint32 operation = (guint32)call->argument[1], command = operation & FUTEX_CMD_MASK, word;
    *wait = (PmFutexWait){call->argument[0] & pm_arch.data_address_mask,
                          (guint32)call->argument[2],
                          call->argument[3] != 0,
                          (operation & FUTEX_PRIVATE_FLAG) != 0,
                          command == FUTEX_LOCK_PI || command == LOCK_PI2,
                          command == FUTEX_WAIT};
    if (!(wait->is_plain || wait->inherits_priority || command == FUTEX_WAIT_BITSET ||
          command == FUTEX_WAIT_REQUEUE_PI) ||
        wait->address < FIRST_PAGE || wait->address % sizeof word != 0)
        return FALSE;
    /* A timed wait that was once interrupted keeps its arguments, as poll and the sleeps do. */
    if (call->number == SYS_restart_syscall)
        return wait->is_timed && operation > FUTEX_PRIVATE_FLAG - 1 &&
               call->argument[1] == operation;
    if (call->number == PM_UNKNOWN_SYSCALL)
        return pm_memory_read(memory, wait->address, &word, sizeof word) &&
               (wait->inherits_priority ? (word & FUTEX_WAITERS) != 0
                                        : word == wait->value || wait->is_private);
    return call->number == SYS_futex;
}

PmLockWords pm_lock_read(const PmLock *lock, const PmMemory *memory)
{
    PmLockWords words = {0};
    memory->read(memory, lock->words_at, &words, sizeof words);
    return words;
}

/* This holds for a mutex in any state. glibc's own locks have other things beside their futex. */
static gboolean is_mutex(const guint32 *word)
{
    return (word[MUTEX_KIND] & ~KIND_BITS) == 0 && word[MUTEX_OWNER] < MAX_ID &&
           word[MUTEX_USERS] < MAX_USERS && word[MUTEX_DEPTH] < MAX_ID &&
           (word[MUTEX_KIND] & KIND_ROBUST || word[MUTEX_STATE] <= CONTENDED);
}

static guint32 owner_of_mutex(const guint32 *word)
{
    gboolean is_locked = word[MUTEX_KIND] & KIND_ROBUST
                             ? (word[MUTEX_STATE] & FUTEX_TID_MASK) == word[MUTEX_OWNER]
                             : word[MUTEX_STATE] != 0;
    return is_mutex(word) && is_locked && word[MUTEX_USERS] > 0 ? word[MUTEX_OWNER] : 0;
}

static guint32 writer_of_rwlock(const guint32 *word)
{
    guint64 old_waiters = (guint64)word[RW_PAD] + word[RW_OTHER_PAD];
    gboolean is_written = old_waiters == 0 ? (word[RW_STATE] & WRITE_LOCKED) == WRITE_LOCKED
                                           : old_waiters < MAX_USERS && word[RW_OLD_READERS] == 0 &&
                                                 word[RW_STATE] <= CONTENDED;
    return is_written ? word[RW_WRITER] : 0;
}

int pm_lock_holder_id(const PmLock *lock, const PmLockWords *words)
{
    const guint32 *word = words->word;
    guint32 id = lock->layout == PM_LOCK_GLIBC_MUTEX           ? owner_of_mutex(word)
                 : lock->layout == PM_LOCK_GLIBC_RWLOCK        ? writer_of_rwlock(word)
                 : lock->layout == PM_LOCK_PRIORITY_INHERITING ? word[0] & FUTEX_TID_MASK
                                                               : 0;
    return id < MAX_ID ? (int)id : 0;
}

PmLock pm_lock_of_rwlock(const PmFutexWait *wait)
{
    /* From 2.25 on, a reader that gives way to writers waits on the first word. */
    guint word = wait->address % sizeof(guint64) != 0            ? RW_WRITERS_FUTEX
                 : wait->value & READERS_WAIT && !wait->is_plain ? RW_STATE
                                                                 : RW_PHASE_FUTEX;
    guint64 address = wait->address - word * sizeof(guint32);
    return (PmLock){PM_LOCK_GLIBC_RWLOCK, PM_WAIT_RWLOCK, address, address};
}

PmLock pm_lock_guess(const PmFutexWait *wait, const PmMemory *memory)
{
    PmLock mutex = {PM_LOCK_GLIBC_MUTEX, PM_WAIT_MUTEX, wait->address, wait->address};
    if (wait->inherits_priority) {
        mutex.layout = PM_LOCK_PRIORITY_INHERITING;
        return mutex;
    }
    gboolean may_be_mutex = FALSE;
    if (wait->address % sizeof(guint64) == 0 &&
        (wait->value == CONTENDED || wait->value & FUTEX_WAITERS)) {
        PmLockWords words = pm_lock_read(&mutex, memory);
        may_be_mutex = is_mutex(words.word) &&
                       (wait->value != CONTENDED) == ((words.word[MUTEX_KIND] & KIND_ROBUST) != 0);
        if (may_be_mutex && owner_of_mutex(words.word) != 0)
            return mutex;
    }
    PmLock rwlock = pm_lock_of_rwlock(wait);
    PmLockWords words = pm_lock_read(&rwlock, memory);
    if (pm_lock_holder_id(&rwlock, &words) != 0)
        return rwlock;
    return may_be_mutex ? mutex : (PmLock){.kind = PM_WAIT_NONE};
}
