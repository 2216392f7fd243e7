/* From one frame to its caller, by a table or by the instructions. */
#include "unwind/go_switch.h"
#include "unwind/walker.h"

static gboolean knows_fp(const Frame *frame)
{
    return pm_register_known(&frame->registers, (guint)pm_arch.fp);
}

gboolean pm_walker_enter(Walker *walker, const Frame *callee, gboolean inferred, Frame *caller)
{
    guint64 pc = caller->registers.pc;
    gboolean is_interrupted = callee->site.is_signal_frame ||
                              (callee->rule && pm_rule_go_role(callee->rule) == PM_GO_INJECTED);
    caller->site = pm_code_site(walker->space, pc, is_interrupted);
    caller->site.inferred = inferred;
    caller->rule = pm_code_rule(walker->space, &caller->site, pc);
    caller->has_first_fp = callee->has_first_fp && !knows_fp(caller);
    return pm_space_module(walker->space, caller->site.address) != NULL;
}

static gboolean step_by_rule(Walker *walker, const Frame *frame, Frame *caller)
{
    return pm_rule_apply(frame->rule, &walker->stack, &frame->registers, &caller->registers) &&
           pm_go_switch_undo_injection(&walker->stack, frame->rule, &caller->registers) &&
           (sp_of(caller) != sp_of(frame) || caller->registers.pc != frame->registers.pc) &&
           pm_walker_enter(walker, frame, FALSE, caller) &&
           (frame->site.is_signal_frame ||
            pm_code_may_return_to(walker->space, &caller->site, caller->registers.pc)) &&
           !(caller->site.is_planted && has_scratch_base(frame));
}

gboolean pm_walker_step_by_slot(Walker *walker, const Frame *frame, guint64 slot, gboolean inferred,
                                Frame *caller)
{
    if (frame->rule) {
        Frame mended = *frame;
        if (!pm_rule_solve_base(frame->rule, slot, &mended.registers))
            return FALSE;
        if (frame->has_first_fp && pm_rule_base(frame->rule) == pm_arch.fp)
            pm_register_set(&walker->walk->registers, pm_arch.fp,
                            mended.registers.value[pm_arch.fp]);
        if (!step_by_rule(walker, &mended, caller))
            return FALSE;
        caller->site.inferred = inferred;
        return TRUE;
    }
    /* Whether that word is a frame pointer is left for the next step to find out. */
    caller->registers = (PmRegisters){0};
    pm_register_set(&caller->registers, pm_arch.sp, slot + WORD);
    return read_return(&walker->stack, slot, &caller->registers.pc) &&
           pm_walker_enter(walker, frame, TRUE, caller);
}

void pm_walker_place_by_fp(Walker *walker, Frame *frame)
{
    if (pm_arch.link < 0 || !knows_fp(frame) || !frame->rule || !pm_rule_is_dwarf(frame->rule))
        return;
    const PmShapes *found =
        &pm_code_study(walker->space, &frame->site, frame->registers.pc)->from_entry;
    guint64 sp = frame->registers.value[pm_arch.fp] - (guint64)found->shapes[0].fp_offset;
    if (found->count > 0 && found->uses_fp && found->shapes[0].exact && sp > sp_of(frame))
        pm_register_set(&frame->registers, pm_arch.sp, sp);
}

static gboolean step_by_fp(Walker *walker, const Frame *frame, Frame *caller)
{
    guint64 fp = frame->registers.value[pm_arch.fp], saved_fp;
    if (!knows_fp(frame) || fp % WORD != 0 ||
        (fp < sp_of(frame) && sp_of(frame) - fp < SCAN_BYTES) ||
        !pm_memory_read(&walker->stack, fp, &saved_fp, WORD) || saved_fp == fp ||
        !pm_walker_step_by_slot(walker, frame, fp + WORD, TRUE, caller))
        return FALSE;
    pm_register_set(&caller->registers, pm_arch.fp, saved_fp);
    /* On AArch64, the function's variables lie between this record and the caller's frame. */
    const PmShapes *found =
        &pm_code_study(walker->space, &frame->site, frame->registers.pc)->from_entry;
    if (pm_arch.link >= 0 && found->count > 0 && found->uses_fp)
        pm_register_set(&caller->registers, pm_arch.sp,
                        fp + (guint64)(found->shapes[0].size - found->shapes[0].fp_offset));
    return TRUE;
}

static gboolean find_return(Walker *walker, const Frame *frame, const PmShape *shape, guint64 *pc)
{
    if (shape->return_offset != PM_NOT_SAVED)
        return read_return(&walker->stack, sp_of(frame) + (guint64)shape->return_offset, pc);
    if (!pm_register_known(&frame->registers, (guint)pm_arch.link))
        return FALSE;
    *pc = frame->registers.value[pm_arch.link] & pm_arch.code_address_mask;
    return TRUE;
}

static gboolean step_by_shape(Walker *walker, const Frame *frame, const PmShape *shape,
                              Frame *caller)
{
    PmRegisters *registers = &caller->registers;
    *registers = frame->registers;
    registers->known &= 1U << pm_arch.fp;
    pm_register_set(registers, pm_arch.sp, sp_of(frame) + (guint64)shape->size);

    guint64 fp;
    if (shape->fp_offset != PM_NOT_SAVED &&
        pm_memory_read(&walker->stack, sp_of(frame) + (guint64)shape->fp_offset, &fp, WORD))
        pm_register_set(registers, pm_arch.fp, fp);
    return shape->exact && shape->size >= 0 && find_return(walker, frame, shape, &registers->pc) &&
           pm_code_is_return_address(walker->space, registers->pc) &&
           pm_walker_enter(walker, frame, TRUE, caller);
}

static gboolean step_by_shapes(Walker *walker, const Frame *frame, const PmShapes *found,
                               Frame *caller)
{
    for (guint i = 0; i < found->count; i++)
        if (step_by_shape(walker, frame, &found->shapes[i], caller))
            return TRUE;
    return FALSE;
}

/*
 * A function like jump_fcontext moves to another stack, pops what an earlier call of it left there,
 * and returns by a jump. The return address is close above, or has just been popped.
 */
static gboolean step_after_switch(Walker *walker, const Frame *frame, Frame *caller)
{
    enum { SAVED_WORDS = 24 };
    guint64 slot = sp_of(frame) - WORD, address;
    for (int i = 0; i < SAVED_WORDS; i++, slot += WORD)
        if (read_return(walker->copy, slot, &address) &&
            pm_code_fit_caller(walker->space, &frame->site, frame->registers.pc, address,
                               (gint64)(slot - sp_of(frame))) == PM_CALLER_CERTAIN)
            return pm_walker_step_by_slot(walker, frame, slot, TRUE, caller);
    return FALSE;
}

static gboolean step_without_table(Walker *walker, const Frame *frame, Frame *caller)
{
    if (frame->site.is_signal_frame)
        return pm_arch_read_signal_frame(&walker->stack, sp_of(frame), &caller->registers) &&
               pm_walker_enter(walker, frame, FALSE, caller);
    /* A call to nowhere has left its return address in the link register. */
    if (pm_arch.link >= 0 && !pm_space_module(walker->space, frame->site.address) &&
        step_by_shape(walker, frame, &(PmShape){0, PM_NOT_SAVED, PM_NOT_SAVED, TRUE}, caller))
        return TRUE;
    const PmFrameStudy *study = pm_code_study(walker->space, &frame->site, frame->registers.pc);
    gboolean uses_fp =
        study->from_entry.count > 0 ? study->from_entry.uses_fp : study->to_return.uses_fp;
    if ((uses_fp && step_by_fp(walker, frame, caller)) ||
        step_by_shapes(walker, frame, &study->from_entry, caller) ||
        step_by_shapes(walker, frame, &study->to_return, caller))
        return TRUE;
    if (!uses_fp && study->to_return.lost_track && study->from_entry.count > 0 &&
        !study->from_entry.shapes[0].exact && step_after_switch(walker, frame, caller))
        return TRUE;
    /* In compiled code that gave no sign of one, the frame pointer may be a distant caller's. */
    const PmModule *module = pm_space_module(walker->space, frame->site.address);
    gboolean is_generated = !module || !module->binary;
    return !uses_fp && (is_generated || study->to_return.lost_track) &&
           step_by_fp(walker, frame, caller);
}

guint64 pm_walker_lowest_slot(Walker *walker, const Frame *frame, gboolean *exact)
{
    const PmShapes *found =
        &pm_code_study(walker->space, &frame->site, frame->registers.pc)->from_entry;
    const PmShape *shape = &found->shapes[0];
    gboolean known = found->count > 0 && shape->return_offset >= 0;
    *exact = known && shape->exact;
    return sp_of(frame) + (known ? (guint64)shape->return_offset : 0);
}

static gboolean step_by_prologue(Walker *walker, const Frame *frame, Frame *caller)
{
    gboolean exact;
    guint64 slot = pm_walker_lowest_slot(walker, frame, &exact), address;
    return read_return(&walker->stack, slot, &address) && exact &&
           (pm_code_is_return_address(walker->space, address) ||
            pm_code_site(walker->space, address, FALSE).is_planted) &&
           pm_walker_step_by_slot(walker, frame, slot, FALSE, caller);
}

gboolean pm_walker_step(Walker *walker, const Frame *frame, Frame *caller)
{
    walker->walk->by_tables &= frame->rule && pm_rule_is_dwarf(frame->rule);
    if (!frame->rule)
        return step_without_table(walker, frame, caller);
    return (lacks_base(frame) ? step_by_prologue : step_by_rule)(walker, frame, caller);
}
