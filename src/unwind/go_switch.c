/* This follows the files asm_*.s, sys_linux_*.s and time_linux_*.s of Go's runtime. */
#include "unwind/go_switch.h"

enum { WORD = 8, MAX_SCRATCH_BYTES = 80 };

static PmGoRole role_at(PmSpace *space, guint64 address)
{
    const PmRule *rule = pm_rule_find(space, address);
    return rule ? pm_rule_go_role(rule) : PM_GO_ORDINARY;
}

/* A goroutine that has been preempted is no caller of the scheduler that runs in its place. */
static gboolean is_scheduling(PmSpace *space, const GArray *sites)
{
    for (guint i = 0; i < sites->len; i++)
        if (role_at(space, g_array_index(sites, PmSite, i).address) == PM_GO_SCHEDULER)
            return TRUE;
    return FALSE;
}

/* g.sched is made to look as if runtime.systemstack_switch were running, which says nothing. */
static PmGoCrossing resume(PmSpace *space, const PmMemory *stack, const PmGoroutine *goroutine,
                           gboolean is_marked, PmRegisters *registers)
{
    if (goroutine->sp < goroutine->stack.start || goroutine->sp >= goroutine->stack.end ||
        is_marked != (role_at(space, goroutine->pc) == PM_GO_SWITCH_MARK))
        return PM_GO_LOST;
    PmRegisters saved = {.pc = goroutine->pc};
    pm_register_set(&saved, pm_arch.sp, goroutine->sp);
    *registers = saved;
    return !is_marked || pm_rule_apply(pm_rule_find(space, saved.pc), stack, &saved, registers)
               ? PM_GO_AT_CALLER
               : PM_GO_LOST;
}

/* On the system stack already, asmcgocall only aligns it, and saves the old pointer and a null g.
 */
static gboolean undo_alignment(const PmMemory *stack, const PmShape *shape, PmRegisters *registers)
{
    enum { OLD_SCRATCH = 64, OLD_SLOT = 40 };
    guint64 sp = registers->value[pm_arch.sp], saved[2];
    int old = pm_arch.link >= 0; /* AArch64 has the two the other way round */
    if (!pm_memory_read(stack, sp + (shape->size > OLD_SCRATCH ? OLD_SLOT : 0), saved,
                        sizeof saved) ||
        saved[!old] != 0 || saved[old] <= sp || saved[old] - sp > MAX_SCRATCH_BYTES)
        return FALSE;
    pm_register_set(registers, pm_arch.sp, saved[old]);
    return TRUE;
}

static PmGoCrossing leave_vdso_call(const PmGoroutine *goroutine, PmRegisters *registers)
{
    if (!goroutine->has_layout || !pm_register_known(registers, (guint)goroutine->vdso_sp_register))
        return PM_GO_LOST;
    /* AArch64's frame pointer is a word below the frame. */
    guint64 kept = registers->value[goroutine->vdso_sp_register] +
                   (goroutine->vdso_sp_register == pm_arch.fp ? WORD : 0);
    gboolean is_in_epilogue = registers->value[pm_arch.sp] - kept <= MAX_SCRATCH_BYTES / 2;
    if (!is_in_epilogue)
        pm_register_set(registers, pm_arch.sp, kept);
    return PM_GO_SAME_STACK;
}

PmGoCrossing pm_go_switch_cross(PmSpace *space, const PmMemory *stack, const PmGoroutine *goroutine,
                                const GArray *sites, const PmRule *rule, PmRegisters *registers)
{
    PmGoRole role = pm_rule_go_role(rule);
    if (role < PM_GO_FIRST_SWITCH)
        return PM_GO_SAME_STACK;
    const PmSite *site = &g_array_index(sites, PmSite, sites->len - 1);
    const PmShapes *found = &pm_code_study(space, site, registers->pc)->from_entry;
    if (found->count > 0 && found->shapes[0].exact)
        return PM_GO_SAME_STACK; /* it has not touched the stack pointer yet */
    if (role == PM_GO_VDSO_CALL)
        return leave_vdso_call(goroutine, registers);
    if (role == PM_GO_MCALL || (role == PM_GO_MORESTACK && is_scheduling(space, sites)))
        return PM_GO_AT_ROOT;
    guint64 sp = registers->value[pm_arch.sp];
    if ((goroutine->stack.start <= sp && sp < goroutine->stack.end) ||
        (role == PM_GO_CGOCALL && found->count > 0 &&
         undo_alignment(stack, &found->shapes[0], registers)))
        return PM_GO_SAME_STACK;
    return resume(space, stack, goroutine, role != PM_GO_MORESTACK, registers);
}

gboolean pm_go_switch_undo_injection(const PmMemory *stack, const PmRule *rule, PmRegisters *caller)
{
    if (pm_arch.link < 0 || pm_rule_go_role(rule) != PM_GO_INJECTED)
        return TRUE;
    guint64 sp = caller->value[pm_arch.sp], link;
    if (!pm_memory_read(stack, sp, &link, sizeof link))
        return FALSE;
    pm_register_set(caller, pm_arch.link, link);
    pm_register_set(caller, pm_arch.sp, sp + 2 * WORD);
    return TRUE;
}
