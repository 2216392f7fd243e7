#include "unwind/code.h"

#include "unwind/rule.h"

enum {
    FIRST_FRAME_SLACK = 16, /* what a program's entry point may push before its first call */
    ROOT_STUB_SIZE = 16,    /* from clearing the frame pointer to the end of the call */
};

static gboolean follows_call(PmSpace *space, guint64 address, PmInstruction *call)
{
    return pm_arch_decode_before(pm_space_code(space), address, PM_OP_CALL, call);
}

/* makecontext and its like plant a function's first address where a return address would be. */
static gboolean is_planted(PmSpace *space, guint64 address)
{
    PmInstruction call;
    return !pm_rule_find(space, address - 1) &&
           pm_space_function_start(space, address) == address &&
           !follows_call(space, address, &call);
}

PmSite pm_code_site(PmSpace *space, guint64 pc, gboolean is_leaf)
{
    PmSite site = {.address = is_leaf ? pc : pc - 1};
    const PmRule *rule = pm_rule_find(space, site.address);
    if (rule)
        site.is_signal_frame = pm_rule_is_signal_frame(rule);
    else if (pm_arch_is_sigreturn(pm_space_code(space), pc))
        site.is_signal_frame = TRUE;
    else if (!is_leaf && is_planted(space, pc))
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

/* Without a table, a thread's first function shows by clearing the frame pointer for good. */
static gboolean is_thread_stub(PmSpace *space, const PmSite *site, guint64 pc)
{
    const PmShapes *returns = &pm_code_study(space, site, pc)->to_return;
    if (returns->count > 0 || returns->uses_fp || returns->lost_track)
        return FALSE;
    const PmMemory *code = pm_space_code(space);
    PmInstruction first;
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
    return rule ? pm_rule_is_root(rule) : is_thread_stub(space, site, pc);
}

gboolean pm_code_is_return_address(PmSpace *space, guint64 address)
{
    PmInstruction call;
    return pm_space_module(space, address) && (follows_call(space, address, &call) ||
                                               pm_arch_is_sigreturn(pm_space_code(space), address));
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

/* Where a call leads, looking through the PLT and the GOT; 0 if that is decided at run time. */
static guint64 find_callee(PmSpace *space, const PmInstruction *call)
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
    guint64 callee = follows_call(space, address, &call) ? find_callee(space, &call) : 0;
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
