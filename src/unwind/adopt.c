#include "unwind/adopt.h"

#include "unwind/code.h"
#include "unwind/rule.h"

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

/* Without a table GDB guesses, so the call that it found must be able to lead to the callee. */
static gboolean is_credible(PmSpace *space, const PmGdbFrame *callee, const PmSite *callee_site,
                            const PmGdbFrame *frame, const PmSite *site)
{
    if (callee_site->is_signal_frame)
        return TRUE;
    if (!site->inferred)
        return pm_code_may_return_to(space, site, frame->pc);
    if (pm_space_function_start(space, callee_site->address) == 0)
        return pm_code_is_return_address(space, frame->pc);
    gint64 offset = (gint64)(frame->sp - sizeof(guint64) - callee->sp);
    const PmFrameStudy *study = pm_code_study(space, callee_site, callee->pc);
    const PmShape *shape = &study->from_entry.shapes[0];
    if (study->from_entry.count > 0 && study->from_entry.uses_fp)
        return shape->size <= (gint64)(frame->sp - callee->sp) &&
               pm_code_is_return_address(space, frame->pc);
    if (study->from_entry.count > 0 && shape->exact)
        return shape->size == (gint64)(frame->sp - callee->sp) &&
               pm_code_is_return_address(space, frame->pc);
    return pm_code_fit_caller(space, callee_site, callee->pc, frame->pc, offset) !=
           PM_CALLER_IMPOSSIBLE;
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
        walk->complete = pm_code_is_root(space, &site, frame->pc, frame->sp);
        guessed = !site.is_signal_frame && !pm_code_rule(space, &site, frame->pc);
        walk->by_tables &= !guessed || walk->complete;
        callee = frame;
        callee_site = site;
    }
}
