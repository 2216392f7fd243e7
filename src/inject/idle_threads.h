/* Finds threads that wait in a way that can be interrupted and restarted unnoticed. */
#pragma once

#include "arch/arch.h"
#include "proc/process.h"

typedef struct {
    int tid;
    long syscall;
    PmRegisters registers; /* sp, pc and the arguments */
    /* Restarting the wait would renew no timeout, or one that has only just been set. */
    gboolean is_ready;
} PmIdleThread;

/* Whether the thread is in epoll_wait, poll, select, a sleep or the like; never in futex. */
gboolean pm_idle_thread_read(const PmProcess *process, int tid, PmIdleThread *idle);

/* Whether both are the same system call, made from the same place. */
gboolean pm_idle_thread_is_same(const PmIdleThread *a, const PmIdleThread *b);

/* Watches the threads of a process, which must outlive it. */
typedef struct PmIdleThreads PmIdleThreads;

PmIdleThreads *pm_idle_threads_create(const PmProcess *process);
void pm_idle_threads_destroy(PmIdleThreads *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmIdleThreads, pm_idle_threads_destroy)

/*
 * Waits for a thread that is ready. Others are returned once, to check their stacks early.
 * At the deadline, the error says what the threads were doing.
 */
gboolean pm_idle_threads_next(PmIdleThreads *finder, gint64 deadline, PmIdleThread *idle,
                              GError **error);
