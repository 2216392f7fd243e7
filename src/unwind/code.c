#include "unwind/code.h"

enum {
    FIRST_FRAME_SLACK = 16, /* what a program's entry point may push before its first call */
    ROOT_STUB_SIZE = 16,    /* from clearing the frame pointer to the end of the call */
    ENTRY_STUB_SIZE = 128,  /* likewise from a program's entry point */
};

static gboolean follows_call(PmSpace *space, guint64 address, PmInstruction *call)
{
    return pm_arch_decode_before(pm_space_code(space), address, PM_OP_CALL, call);
}

/* As in make_fcontext: code that nothing runs into, and that at once calls _exit. */
static gboolean is_exit_stub(PmSpace *space, guint64 address)
{
    const PmMemory *code = pm_space_code(space);
    PmInstruction next;
    if (!pm_arch_decode_before(code, address, PM_OP_JUMP, &next) &&
        !pm_arch_decode_before(code, address, PM_OP_RETURN, &next))
        return FALSE;
    guint64 at = address;
    do {
        if (at - address >= ROOT_STUB_SIZE || !pm_arch_decode(code, at, &next))
            return FALSE;
        at += next.size;
    } while (next.operation == PM_OP_OTHER);
    /* Where instructions have one length, there is no trap after the call. */
    return next.operation == PM_OP_CALL &&
           (pm_arch.link >= 0 ||
            (pm_arch_decode(code, at, &next) && next.operation == PM_OP_DEAD_END));
}

/* A fiber begins with an address that no call left: makecontext's is the start of a function. */
static gboolean is_planted(PmSpace *space, guint64 address, const PmRule *before)
{
    const PmModule *module = pm_space_module(space, address);
    if (!module || !module->binary || (before && !pm_rule_is_dwarf(before)))
        return FALSE;
    return (!before && pm_space_function_start(space, address) == address) ||
           is_exit_stub(space, address);
}

PmSite pm_code_site(PmSpace *space, guint64 pc, gboolean is_leaf)
{
    PmInstruction call;
    PmSite site = {.address = is_leaf ? pc : pc - 1};
    const PmRule *rule = pm_rule_find(space, site.address);
    site.is_signal_frame = rule && pm_rule_is_dwarf(rule)
                               ? pm_rule_is_signal_frame(rule)
                               : pm_arch_is_sigreturn(pm_space_code(space), pc);
    if (is_leaf || site.is_signal_frame)
        return site;
    const PmModule *module = pm_space_module(space, site.address);
    site.follows_call = module && module->binary && follows_call(space, pc, &call);
    if (site.follows_call)
        return site;
    /* A callback from C returns to where the goroutine left for C. */
    const PmRule *own = pm_rule_find(space, pc);
    if (own && pm_rule_go_role(own) == PM_GO_SWITCH_MARK)
        return (PmSite){.address = pc};
    if (is_planted(space, pc, rule))
        site = (PmSite){.address = pc, .is_planted = TRUE};
    return site;
}

static gboolean runs_straight(const PmMemory *code, guint64 from, guint64 to)
{
    PmInstruction instruction;
    while (from < to && pm_arch_decode(code, from, &instruction)) {
        from += instruction.size;
        if (instruction.operation > PM_OP_SET_SP)
            return from == to && instruction.operation == PM_OP_CALL;
    }
    return FALSE;
}

/* Without a table, a thread's first function shows by clearing the frame pointer, or by its exit.
 */
static gboolean is_thread_stub(PmSpace *space, const PmSite *site, guint64 pc)
{
    const PmMemory *code = pm_space_code(space);
    PmInstruction first;
    if (site->follows_call && pm_arch_decode(code, pc, &first) && first.ends_thread)
        return TRUE;
    const PmShapes *returns = &pm_code_study(space, site, pc)->to_return;
    if (returns->count > 0 || returns->uses_fp || returns->lost_track)
        return FALSE;
    for (guint64 from = pc - ROOT_STUB_SIZE; from < pc; from++)
        if (pm_arch_decode(code, from, &first) && first.clears_fp && runs_straight(code, from, pc))
            return TRUE;
    return FALSE;
}

gboolean pm_code_is_root(PmSpace *space, const PmSite *site, guint64 pc, guint64 sp)
{
    if (site->is_planted || site->is_signal_frame)
        return site->is_planted;
    if (pm_space_process(space)->stat.stack_start - sp <= FIRST_FRAME_SLACK)
        return TRUE;
    const PmRule *rule = pm_rule_find(space, site->address);
    guint64 entry = pm_space_process(space)->entry_point;
    return rule ? pm_rule_is_root(rule)
                : (pc - entry <= ENTRY_STUB_SIZE &&
                   runs_straight(pm_space_code(space), entry, pc)) ||
                      is_thread_stub(space, site, pc);
}

gboolean pm_code_is_return_address(PmSpace *space, guint64 address)
{
    PmInstruction call;
    return pm_space_module(space, address) && (follows_call(space, address, &call) ||
                                               pm_arch_is_sigreturn(pm_space_code(space), address));
}

gboolean pm_code_may_return_to(PmSpace *space, const PmSite *site, guint64 pc)
{
    const PmModule *module = pm_space_module(space, site->address);
    if (!module || !module->binary || site->follows_call || site->is_planted ||
        site->is_signal_frame)
        return module != NULL;
    /* Go plants return addresses all over, and a tracer may have patched a call into the code. */
    const PmRule *rule = pm_rule_find(space, site->address);
    PmInstruction call;
    return (rule && !pm_rule_is_dwarf(rule)) ||
           pm_arch_decode_before(&pm_space_process(space)->memory, pc, PM_OP_CALL, &call);
}

const PmRule *pm_code_rule(PmSpace *space, const PmSite *site, guint64 pc)
{
    const PmRule *rule = pm_rule_find(space, site->address);
    if (rule && site->is_signal_frame && !pm_rule_is_signal_frame(rule))
        return NULL;
    if (!rule || !pm_rule_is_frameless(rule))
        return rule;
    const PmShapes *found = &pm_code_study(space, site, pc)->from_entry;
    gboolean is_in_call = site->address != pc;
    gboolean has_frame = found->count > 0 && !found->lost_track &&
                         found->shapes[0].return_offset > 0 &&
                         (found->shapes[0].exact || is_in_call);
    return has_frame ? NULL : rule;
}

const PmFrameStudy *pm_code_study(PmSpace *space, const PmSite *site, guint64 pc)
{
    static const PmFrameStudy nothing;
    const PmModule *module = pm_space_module(space, site->address);
    if (!module)
        return &nothing;
    PmFrameStudy *study = g_hash_table_lookup(module->studies, GSIZE_TO_POINTER(pc));
    if (study)
        return study;
    study = g_new0(PmFrameStudy, 1);
    guint64 entry = pm_space_function_start(space, site->address);
    if (entry != 0)
        pm_shapes_from_entry(pm_space_code(space), entry, pc, &study->from_entry);
    if (!pm_rule_find(space, site->address))
        pm_shapes_to_return(pm_space_code(space), pc, &study->to_return);
    g_hash_table_insert(module->studies, GSIZE_TO_POINTER(pc), study);
    return study;
}

guint64 pm_code_callee(PmSpace *space, const PmInstruction *call)
{
    guint64 slot =
        call->target != 0 ? pm_arch_stub_slot(pm_space_code(space), call->target) : call->slot;
    guint64 callee = 0;
    if (slot == 0)
        return call->target;
    pm_memory_read(&pm_space_process(space)->memory, slot, &callee, sizeof callee);
    return callee;
}

PmCallerFit pm_code_fit_caller(PmSpace *space, const PmSite *site, guint64 pc, guint64 address,
                               gint64 offset)
{
    PmInstruction call;
    if (!pm_code_is_return_address(space, address))
        return PM_CALLER_IMPOSSIBLE;
    guint64 callee = follows_call(space, address, &call) ? pm_code_callee(space, &call) : 0;
    if (callee == 0)
        return PM_CALLER_POSSIBLE;
    if (callee == pm_space_function_start(space, site->address))
        return PM_CALLER_CERTAIN;
    PmShapes path;
    pm_shapes_from_entry(pm_space_code(space), callee, pc, &path);
    if (path.count == 0)
        return path.lost_track ? PM_CALLER_POSSIBLE : PM_CALLER_IMPOSSIBLE;
    const PmShape *shape = &path.shapes[0];
    return shape->return_offset == offset || (!shape->exact && shape->return_offset < offset)
               ? PM_CALLER_CERTAIN
               : PM_CALLER_IMPOSSIBLE;
}
