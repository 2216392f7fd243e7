/* Borrows one parked thread for some calls, while the others run on. */
#pragma once

#include "arch/sigreturn_frame.h"
#include "inject/idle_threads.h"

typedef struct {
    const PmProcess *process;
    PmParked parked; /* it must hold no lock, and have PM_DETOUR_STACK bytes of stack free */
    /* Unless it is 0, the thread's descriptor must lie between its stack pointer and this. */
    guint64 stack_end;
    PmDetourCode code;
    guint64 errno_location; /* the function */
    gint64 time_limit;
} PmLoan;

typedef enum {
    PM_BORROW_FAILED, /* the error is set */
    PM_BORROW_DONE,
    PM_BORROW_MISSED, /* the thread was no longer there, and nothing was called */
} PmBorrowResult;

/* The caller must have no other thread at work. */
PmBorrowResult pm_borrow(const PmLoan *loan, PmCalls *calls, GError **error);
