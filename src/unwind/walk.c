/*
 * Each step uses the best evidence there is. After the process's runtime, if it knows the frame:
 *
 * 1. The unwind table. A sleeping thread comes with little more than sp and pc, so a table may
 *    ask for a register that no callee has saved. The function's prologue then tells where its
 *    frame ends, which spares the thread a stop. What a table finds must be a return address.
 * 2. Without a table: the frame pointer, or the frame's size as the instructions give it.
 * 3. A search up the stack for a return address. Stacks are littered with stale ones, so a
 *    candidate must fit the call before it, and the walk from it must reach the root.
 *    A sleeper's return address may be in the link register instead: see link_register.h.
 */
#include "unwind/walk.h"

#include "unwind/go_switch.h"
#include "unwind/walker.h"

static gsize read_stack(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const Walker *walker = (const Walker *)memory;
    gsize got = walker->copy->read(walker->copy, address, buffer, size);
    if (got < size)
        walker->walk->missed = address + got;
    return got;
}

static PmStep step_by_runtime(Walker *walker, const Frame *frame, Frame *caller)
{
    const PmRuntime *runtime = walker->runtime;
    if (!runtime->type->step)
        return PM_STEP_DECLINED;
    caller->registers = (PmRegisters){0};
    GArray *sites = walker->walk->sites;
    PmWalkedFrame walked = {walker->thread, &walker->stack, sites,
                            &g_array_index(sites, PmSite, sites->len - 1), &frame->registers};
    PmStep result = runtime->type->step(runtime->state, &walked, &caller->registers);
    if (result == PM_STEP_TO_CALLER && !pm_walker_enter(walker, frame, FALSE, caller))
        return PM_STEP_DECLINED;
    if (result == PM_STEP_TO_CALLER)
        pm_walker_place_by_fp(walker, caller);
    walker->walk->by_tables &= result == PM_STEP_DECLINED;
    walker->walk->by_runtime |= result != PM_STEP_DECLINED;
    return result;
}

static PmGoCrossing cross_go_switch(Walker *walker, Frame *frame, Frame *caller)
{
    if (!frame->rule || pm_rule_is_dwarf(frame->rule))
        return PM_GO_SAME_STACK;
    walker->walk->by_tables = FALSE;
    walker->walk->go_address = frame->site.address;
    const PmGoroutine *goroutine = walker->thread ? &walker->thread->goroutine : &(PmGoroutine){0};
    PmGoCrossing crossing = pm_go_switch_cross(walker->space, &walker->stack, goroutine,
                                               walker->walk->sites, frame->rule, &frame->registers);
    if (crossing != PM_GO_AT_CALLER)
        return crossing;
    caller->registers = frame->registers;
    return pm_walker_enter(walker, frame, FALSE, caller) ? crossing : PM_GO_LOST;
}

gboolean pm_walker_walk_from(Walker *walker, Frame frame)
{
    GArray *sites = walker->walk->sites;
    for (Frame caller; sites->len < PM_MAX_DEPTH; frame = caller) {
        frame.site.sp = sp_of(&frame);
        g_array_append_val(sites, frame.site);
        PmStep by_runtime = step_by_runtime(walker, &frame, &caller);
        if (by_runtime == PM_STEP_TO_CALLER)
            continue;
        if (by_runtime == PM_STEP_LOST)
            return FALSE;
        if (by_runtime == PM_STEP_AT_ROOT ||
            pm_code_is_root(walker->space, &frame.site, frame.registers.pc, sp_of(&frame)))
            return TRUE;
        PmGoCrossing crossing = cross_go_switch(walker, &frame, &caller);
        if (crossing == PM_GO_AT_ROOT || crossing == PM_GO_LOST)
            return crossing == PM_GO_AT_ROOT;
        if (crossing == PM_GO_SAME_STACK && !pm_walker_step(walker, &frame, &caller))
            return pm_walker_search(walker, &frame);
    }
    return FALSE;
}

void pm_walk_deinit(PmWalk *walk)
{
    g_clear_pointer(&walk->sites, g_array_unref);
}

void pm_walk_reset(PmWalk *walk)
{
    GArray *sites = walk->sites ? walk->sites : g_array_new(FALSE, FALSE, sizeof(PmSite));
    *walk = (PmWalk){.sites = g_array_set_size(sites, 0), .by_tables = TRUE};
}

static void walk_stacks(PmSpace *space, const PmMemory *stack, const PmRegisters *registers,
                        const PmThread *thread, PmWalk *walk)
{
    pm_walk_reset(walk);
    walk->registers = *registers;
    Walker walker = {{read_stack}, stack, space, pm_runtime_of(space), walk, thread};
    Frame leaf = {*registers, pm_code_site(space, registers->pc, TRUE), .has_first_fp = TRUE};
    leaf.rule = pm_code_rule(space, &leaf.site, registers->pc);
    walk->complete = pm_walker_walk_from(&walker, leaf);
    if (walk->complete)
        walk->missed = 0;
}

void pm_walk_stack(PmSpace *space, const PmMemory *stack, const PmRegisters *registers,
                   PmWalk *walk)
{
    walk_stacks(space, stack, registers, NULL, walk);
}

void pm_walk_thread(PmSpace *space, const PmThread *thread, PmWalk *walk)
{
    walk_stacks(space, &thread->stack_memory, &thread->registers, thread, walk);
}
