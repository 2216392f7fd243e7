#include "unwind/adopt.h"

#include "unwind/go_switch.h"

static gboolean is_inlined(const PmGdbFrame *frame, const PmGdbFrame *next)
{
    return next->pc == frame->pc && next->sp == frame->sp;
}

/* From DWARF, GDB rebuilds the frames of functions that left by a jump. They are on no stack. */
static gboolean is_tail_call(PmSpace *space, const PmGdbFrame *frame, const PmGdbFrame *next)
{
    PmInstruction jump;
    return next->sp - frame->sp <= sizeof(guint64) &&
           pm_arch_decode_before(pm_space_code(space), frame->pc, PM_OP_JUMP, &jump);
}

/* Without a table GDB guesses, so the instructions must bear out the frame or the call. */
static gboolean is_credible(PmSpace *space, const PmGdbFrame *callee, const PmSite *callee_site,
                            const PmGdbFrame *frame, const PmSite *site)
{
    if (callee_site->is_signal_frame)
        return TRUE;
    if (!site->inferred)
        return pm_code_may_return_to(space, site, frame->pc);
    if (!pm_code_is_return_address(space, frame->pc))
        return FALSE;
    const PmShapes *found = &pm_code_study(space, callee_site, callee->pc)->from_entry;
    gint64 size = (gint64)(frame->sp - callee->sp);
    if (found->count > 0 && found->shapes[0].exact)
        return size == found->shapes[0].size;
    if (found->count > 0 && found->uses_fp)
        return size >= found->shapes[0].size;
    /* Generated code has no entry to study, and keeps a frame pointer as a rule. */
    return !pm_space_module(space, callee_site->address)->binary ||
           pm_code_fit_caller(space, callee_site, callee->pc, frame->pc,
                              size - (gint64)sizeof(guint64)) != PM_CALLER_IMPOSSIBLE;
}

static gsize read_nothing(const PmMemory *memory G_GNUC_UNUSED, guint64 address G_GNUC_UNUSED,
                          void *buffer G_GNUC_UNUSED, gsize size G_GNUC_UNUSED)
{
    return 0;
}

/* GDB knows nothing of Go's switches, and goes on with whatever the system stack holds. */
static PmGoCrossing judge_go_switch(PmSpace *space, const GArray *sites, const PmRule *rule,
                                    const PmGdbFrame *frame)
{
    PmRegisters registers = {.pc = frame->pc};
    pm_register_set(&registers, pm_arch.sp, frame->sp);
    return rule ? pm_go_switch_cross(space, &(PmMemory){read_nothing}, &(PmGoroutine){0}, sites,
                                     rule, &registers)
                : PM_GO_SAME_STACK;
}

void pm_walk_adopt(PmSpace *space, const GArray *frames, PmWalk *walk)
{
    pm_walk_reset(walk);
    const PmGdbFrame *all = (const PmGdbFrame *)frames->data, *callee = NULL;
    PmSite callee_site = {0};
    gboolean guessed = FALSE;
    for (guint i = 0; i < frames->len && !walk->complete; i++) {
        const PmGdbFrame *frame = &all[i];
        gboolean is_leaf = !callee || callee_site.is_signal_frame;
        if (i + 1 < frames->len &&
            (is_inlined(frame, frame + 1) || (!is_leaf && is_tail_call(space, frame, frame + 1))))
            continue;
        PmSite site = pm_code_site(space, frame->pc, is_leaf);
        site.inferred = guessed;
        site.sp = frame->sp;
        if (!pm_space_module(space, site.address) ||
            (callee && !is_credible(space, callee, &callee_site, frame, &site)))
            break;
        g_array_append_val(walk->sites, site);
        const PmRule *rule = pm_code_rule(space, &site, frame->pc);
        PmGoCrossing crossing = judge_go_switch(space, walk->sites, rule, frame);
        if (crossing == PM_GO_LOST)
            break;
        walk->complete =
            crossing == PM_GO_AT_ROOT || pm_code_is_root(space, &site, frame->pc, frame->sp);
        guessed = !site.is_signal_frame && !rule;
        walk->by_tables &= !guessed || walk->complete;
        callee = frame;
        callee_site = site;
    }
}
