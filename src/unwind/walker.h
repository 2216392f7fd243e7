/* What walk.c, frame_step.c and stack_search.c share. */
#pragma once

#include "runtime/runtime.h"
#include "unwind/code.h"
#include "unwind/walked_stack.h"

enum { WORD = 8, SCAN_BYTES = 1 << 20 };

typedef struct {
    PmMemory stack; /* reads `copy`, and notes what it lacks */
    const PmMemory *copy;
    PmSpace *space;
    const PmRuntime *runtime;
    PmWalk *walk;
    const PmThread *thread; /* or NULL */
    guint candidates, nested_scans;
} Walker;

typedef struct {
    PmRegisters registers;
    PmSite site;
    const PmRule *rule;    /* or NULL */
    gboolean has_first_fp; /* no frame below has saved the frame pointer */
} Frame;

static inline guint64 sp_of(const Frame *frame)
{
    return frame->registers.value[pm_arch.sp];
}

static inline gboolean lacks_base(const Frame *frame)
{
    int base = pm_rule_base(frame->rule);
    return base >= 0 && !pm_register_known(&frame->registers, (guint)base);
}

/* The table is then right only if no callee has changed that register. */
static inline gboolean has_scratch_base(const Frame *frame)
{
    int base = pm_rule_base(frame->rule);
    return base >= 0 && base != pm_arch.sp && !(pm_arch.callee_saved >> base & 1) &&
           frame->site.address != frame->registers.pc;
}

static inline gboolean read_return(const PmMemory *stack, guint64 slot, guint64 *address)
{
    gboolean got = pm_memory_read(stack, slot, address, sizeof *address);
    *address &= pm_arch.code_address_mask;
    return got;
}

gboolean pm_walker_enter(Walker *walker, const Frame *callee, gboolean inferred, Frame *caller);

gboolean pm_walker_step(Walker *walker, const Frame *frame, Frame *caller);

/* Steps as if the return address were at `slot`. */
gboolean pm_walker_step_by_slot(Walker *walker, const Frame *frame, guint64 slot, gboolean inferred,
                                Frame *caller);

/* On AArch64, a callee's frame record may lie anywhere below the frame. Its own tells where it is.
 */
void pm_walker_place_by_fp(Walker *walker, Frame *frame);

/* Where the return address is, if the prologue tells; else where it is at the lowest. */
guint64 pm_walker_lowest_slot(Walker *walker, const Frame *frame, gboolean *exact);

/* Returns whether the root was reached. */
gboolean pm_walker_walk_from(Walker *walker, Frame frame);

/* For a frame from which no step leads on. Returns whether the root was reached. */
gboolean pm_walker_search(Walker *walker, const Frame *frame);
