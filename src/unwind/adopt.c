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

void pm_walk_adopt(PmSpace *space, const GArray *frames, PmWalk *walk)
{
    pm_walk_reset(walk);
    const PmGdbFrame *all = (const PmGdbFrame *)frames->data;
    gboolean is_leaf = TRUE, guessed = FALSE;
    for (guint i = 0; i < frames->len && !walk->complete; i++) {
        const PmGdbFrame *frame = &all[i];
        if (i + 1 < frames->len &&
            (is_inlined(frame, frame + 1) || (!is_leaf && is_tail_call(space, frame, frame + 1))))
            continue;
        PmSite site = pm_code_site(space, frame->pc, is_leaf);
        if (!pm_space_module(space, site.address) ||
            (guessed && !pm_code_is_return_address(space, frame->pc)))
            break;
        site.inferred = guessed;
        site.sp = frame->sp;
        g_array_append_val(walk->sites, site);
        walk->complete = pm_code_is_root(space, &site, frame->pc, frame->sp);
        guessed = !site.is_signal_frame && !pm_rule_find(space, site.address);
        walk->by_tables &= !guessed || walk->complete;
        is_leaf = site.is_signal_frame;
    }
}
