#include "waits/locks.h"

#include "runtime/runtime.h"

#include <string.h>

enum { CONTENDED = 2 };

/* A static program has no C library to tell by. */
static gboolean may_be_in_libc(PmSpace *space, const PmThread *thread)
{
    const PmModule *module = pm_space_module(space, thread->registers.pc);
    const char *name = module ? strrchr(module->mapping.path, '/') : NULL;
    for (const char *const *prefix =
             (const char *[]){"/libc.", "/libc-", "/libpthread", "/ld-musl", NULL};
         name && *prefix; prefix++)
        if (g_str_has_prefix(name, *prefix))
            return TRUE;
    return !pm_space_libc(space);
}

PmLock pm_locks_guess(PmSpace *space, PmThreadIds *ids, PmThread *thread, const PmFutexWait *wait)
{
    const PmRuntime *runtime = pm_runtime_of(space);
    PmRuntimeLock own;
    if (runtime->type->find_lock &&
        runtime->type->find_lock(runtime->state, pm_thread_ids_inner(ids, thread), wait->address,
                                 &own))
        return (PmLock){PM_LOCK_OF_RUNTIME, own.kind, own.address, own.words_at};
    return wait->inherits_priority || may_be_in_libc(space, thread)
               ? pm_lock_guess(wait, &pm_space_process(space)->memory)
               : (PmLock){.kind = PM_WAIT_NONE};
}

static PmLock without_holder(PmWaitKind kind, const PmFutexWait *wait)
{
    return (PmLock){PM_LOCK_NO_HOLDER, kind == PM_WAIT_NONE ? PM_WAIT_FUTEX : kind, wait->address};
}

PmLock pm_locks_identify(PmSpace *space, PmThreadIds *ids, const PmThread *thread,
                         const PmFutexWait *wait, PmCallers callers, const PmLock *guess,
                         PmThread **joined)
{
    PmWaitKind kind = callers.kind;
    if (guess->layout == PM_LOCK_OF_RUNTIME || guess->layout == PM_LOCK_PRIORITY_INHERITING)
        return *guess;
    if (callers.caller == PM_CALLER_OTHER || !may_be_in_libc(space, thread))
        return without_holder(kind, wait);
    /* glibc joins on a shared futex, which holds the thread's ID until 2.43. */
    if ((kind == PM_WAIT_JOIN || (kind == PM_WAIT_NONE && !wait->is_private)) &&
        (*joined = pm_thread_ids_find_described(ids, pm_space_maps(space), wait->address,
                                                (int)wait->value)))
        return without_holder(PM_WAIT_JOIN, wait);
    if (kind == PM_WAIT_RWLOCK)
        return pm_lock_of_rwlock(wait);
    /* After its wake, the waiter on a condition takes the mutex again. */
    if (kind == PM_WAIT_CONDITION && wait->is_plain && guess->layout == PM_LOCK_GLIBC_MUTEX)
        kind = PM_WAIT_MUTEX;
    if (guess->layout != PM_LOCK_NO_HOLDER && (kind == PM_WAIT_NONE || kind == guess->kind))
        return *guess;
    /* That is how glibc waits for its own locks, such as malloc's. */
    gboolean is_internal = kind == PM_WAIT_NONE && wait->is_plain && wait->value == CONTENDED;
    return without_holder(is_internal ? PM_WAIT_MUTEX : kind, wait);
}

static const PmMapping *shared_mapping(PmSpace *space, const PmLock *lock)
{
    const PmMapping *mapping = pm_maps_find(pm_space_maps(space), lock->address);
    return mapping && mapping->shared ? mapping : NULL;
}

PmThread *pm_locks_holder(PmSpace *space, PmThreadIds *ids, const PmLock *lock,
                          const PmLockWords *words)
{
    if (lock->layout == PM_LOCK_OF_RUNTIME) {
        const PmRuntime *runtime = pm_runtime_of(space);
        PmRuntimeHolder holder = runtime->type->find_holder(runtime->state, lock->address, words);
        return holder.pthread != 0 ? pm_thread_ids_find_pthread(ids, holder.pthread)
                                   : pm_thread_ids_find(ids, holder.id);
    }
    /* A process in another PID namespace can map a file too, and have the same ID. */
    const PmMapping *shared = shared_mapping(space, lock);
    return shared && !g_str_has_prefix(shared->path, "/dev/zero")
               ? NULL
               : pm_thread_ids_find(ids, pm_lock_holder_id(lock, words));
}

/* It may have unlocked and then exited since the words were read. */
gboolean pm_locks_is_abandoned(PmSpace *space, PmThreadIds *ids, const PmLock *lock,
                               const PmLockWords *words)
{
    int id = pm_lock_holder_id(lock, words);
    if (id == 0 || shared_mapping(space, lock) || !pm_thread_ids_is_gone(ids, id))
        return FALSE;
    PmLockWords later = pm_lock_read(lock, &pm_space_process(space)->memory);
    return pm_lock_holder_id(lock, &later) == id;
}
