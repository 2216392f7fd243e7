/* Makes calls on one idle thread, while the others keep running. */
#pragma once

#include "inject/call_list.h"
#include "inject/idle_threads.h"

typedef struct {
    const PmProcess *process;
    PmIdleThread idle; /* it must hold no lock, and have PM_REMOTE_CALL_STACK bytes of stack free */
    /* Unless it is 0, the thread's descriptor must lie between its stack pointer and this. */
    guint64 stack_end;
    PmSigreturnCode code;
    guint64 errno_location; /* the function */
    gint64 time_limit;
} PmRemoteCall;

typedef enum {
    PM_REMOTE_CALL_FAILED, /* the error is set */
    PM_REMOTE_CALL_DONE,
    PM_REMOTE_CALL_MISSED, /* the thread was no longer there, and nothing was called */
} PmRemoteCallResult;

/* The caller must have no other thread at work. */
PmRemoteCallResult pm_remote_call(const PmRemoteCall *request, PmCalls *calls, GError **error);
