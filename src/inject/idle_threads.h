/* Finds threads that wait in a way that can be broken off and begun again unnoticed. */
#pragma once

#include "arch/arch.h"
#include "proc/process.h"

typedef struct {
    int tid;
    long syscall;
    PmRegisters registers; /* sp, pc and the arguments */
    /* Beginning the wait again would renew no timeout, or one that has only just been set. */
    gboolean is_ready;
} PmParked;

/* Whether the thread is in epoll_wait, poll, select, a sleep or the like; never in futex. */
gboolean pm_parked_read(const PmProcess *process, int tid, PmParked *parked);

/* Whether both are the same system call, made from the same place. */
gboolean pm_parked_is_same(const PmParked *a, const PmParked *b);

/* Watches the threads of a process, which must outlive it. */
typedef struct PmParking PmParking;

PmParking *pm_parking_create(const PmProcess *process);
void pm_parking_destroy(PmParking *parking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmParking, pm_parking_destroy)

/*
 * Waits for a thread that is ready. Others are returned once, so that they can be studied ahead.
 * At the deadline, the error says what the threads were doing.
 */
gboolean pm_parking_next(PmParking *parking, gint64 deadline, PmParked *parked, GError **error);
