/* What the functions at the top of a sleeper's stack say of its futex. */
#pragma once

#include "profile/wait.h"

typedef enum {
    PM_CALLER_UNKNOWN,
    PM_CALLER_LIBC,  /* by its name, so also in a static program */
    PM_CALLER_OTHER, /* which made the system call itself, or through syscall() */
} PmFutexCaller;

typedef struct {
    PmWaitKind kind; /* may be PM_WAIT_NONE */
    PmFutexCaller caller;
} PmCallers;

PmCallers pm_callers_of(const PmStack *stack);
