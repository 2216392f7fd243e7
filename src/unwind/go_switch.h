/* Crosses the places where Go's runtime moves from one stack to another. */
#pragma once

#include "capture/thread.h"
#include "unwind/code.h"

typedef enum {
    PM_GO_SAME_STACK, /* the frame's rule applies, to the registers as they are now */
    PM_GO_AT_CALLER,  /* the registers are now the caller's */
    PM_GO_AT_ROOT,    /* the scheduler's work, which is for no goroutine */
    PM_GO_LOST,       /* the callers are on a stack that was not found */
} PmGoCrossing;

/* For the last of `sites` (PmSite, leaf first), which has `rule` and `registers`. */
PmGoCrossing pm_go_switch_cross(PmSpace *space, const PmMemory *stack, const PmGoroutine *goroutine,
                                const GArray *sites, const PmRule *rule, PmRegisters *registers);

/*
 * Completes the caller of a function whose call a signal handler has faked. That pushed the link
 * register, if there is one. It does nothing for any other rule.
 */
gboolean pm_go_switch_undo_injection(const PmMemory *stack, const PmRule *rule,
                                     PmRegisters *caller);
