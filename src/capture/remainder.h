/*
 * What is left to do of a system call that a stop ended early, as steps for the trampoline.
 * Nothing here allocates.
 */
#pragma once

#include "capture/trampoline.h"

typedef struct {
    int tid;
    const PmMemory *memory;
    gint64 waited;    /* how long ago the call began, as far as is known */
    guint64 frame_at; /* where `frame` will be in the target */
    /* The caller sets `frame.exit`: the program's call, and its result so far. */
    PmTrampolineFrame frame;
    guint step_count;
} PmRemainder;

/* For a call with a partial result. Fails if it is whole, or short for a reason of its own. */
gboolean pm_remainder_plan(PmRemainder *remainder);

/* For a call that has done nothing: one step, which is the same call. */
void pm_remainder_plan_repeat(PmRemainder *remainder);

/* Gives the first step this timeout in place of its own, which must be among its arguments. */
void pm_remainder_set_timeout(PmRemainder *remainder, gint64 timeout);

/* Whether a call that sleeps may have done a part of its work. */
gboolean pm_remainder_may_be_partial(const PmSyscall *call);

/* FALSE for the few calls that can have a partial result, and that no plan can finish. */
gboolean pm_remainder_is_possible(const PmSyscall *call, const PmMemory *memory);
