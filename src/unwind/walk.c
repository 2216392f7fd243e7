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

#include "runtime/runtime.h"
#include "unwind/go_switch.h"
#include "unwind/link_register.h"

enum { WORD = 8, SCAN_BYTES = 1 << 20, MAX_CANDIDATES = 256, MAX_NESTED_SCANS = 8 };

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

static gboolean walk_from(Walker *walker, Frame frame);

static gsize read_stack(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const Walker *walker = (const Walker *)memory;
    gsize got = walker->copy->read(walker->copy, address, buffer, size);
    if (got < size)
        walker->walk->missed = address + got;
    return got;
}

static guint64 sp_of(const Frame *frame)
{
    return frame->registers.value[pm_arch.sp];
}

static gboolean knows_fp(const Frame *frame)
{
    return pm_register_known(&frame->registers, (guint)pm_arch.fp);
}

static gboolean lacks_base(const Frame *frame)
{
    int base = pm_rule_base(frame->rule);
    return base >= 0 && !pm_register_known(&frame->registers, (guint)base);
}

/* The table is then right only if no callee has changed that register. */
static gboolean has_scratch_base(const Frame *frame)
{
    int base = pm_rule_base(frame->rule);
    return base >= 0 && base != pm_arch.sp && !(pm_arch.callee_saved >> base & 1) &&
           frame->site.address != frame->registers.pc;
}

static gboolean read_return(const PmMemory *stack, guint64 slot, guint64 *address)
{
    gboolean got = pm_memory_read(stack, slot, address, sizeof *address);
    *address &= pm_arch.code_address_mask;
    return got;
}

static gboolean enter(Walker *walker, const Frame *callee, gboolean inferred, Frame *caller)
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
           enter(walker, frame, FALSE, caller) &&
           (frame->site.is_signal_frame ||
            pm_code_may_return_to(walker->space, &caller->site, caller->registers.pc)) &&
           !(caller->site.is_planted && has_scratch_base(frame));
}

/* Steps as if the return address were at `slot`. */
static gboolean step_by_slot(Walker *walker, const Frame *frame, guint64 slot, gboolean inferred,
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
           enter(walker, frame, TRUE, caller);
}

/* On AArch64, a callee's frame record may lie anywhere below the frame. Its own tells where it is.
 */
static void place_by_fp(Walker *walker, Frame *frame)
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
        !step_by_slot(walker, frame, fp + WORD, TRUE, caller))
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
           enter(walker, frame, TRUE, caller);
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
            return step_by_slot(walker, frame, slot, TRUE, caller);
    return FALSE;
}

static gboolean step_without_table(Walker *walker, const Frame *frame, Frame *caller)
{
    if (frame->site.is_signal_frame)
        return pm_arch_read_signal_frame(&walker->stack, sp_of(frame), &caller->registers) &&
               enter(walker, frame, FALSE, caller);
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

/* Where the return address is, if the prologue tells; else where it is at the lowest. */
static guint64 lowest_slot(Walker *walker, const Frame *frame, gboolean *exact)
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
    guint64 slot = lowest_slot(walker, frame, &exact), address;
    return read_return(&walker->stack, slot, &address) && exact &&
           (pm_code_is_return_address(walker->space, address) ||
            pm_code_site(walker->space, address, FALSE).is_planted) &&
           step_by_slot(walker, frame, slot, FALSE, caller);
}

static gboolean step(Walker *walker, const Frame *frame, Frame *caller)
{
    walker->walk->by_tables &= frame->rule && pm_rule_is_dwarf(frame->rule);
    if (!frame->rule)
        return step_without_table(walker, frame, caller);
    return (lacks_base(frame) ? step_by_prologue : step_by_rule)(walker, frame, caller);
}

/*
 * Any pointer to a function passes for a planted root, and any stale call of a function that ends
 * in a jump for a possible caller. So the one does not bear out the other.
 */
static gboolean is_borne_out(const Walker *walker, guint64 address, PmCallerFit fit)
{
    const GArray *sites = walker->walk->sites;
    PmInstruction call;
    return fit == PM_CALLER_CERTAIN || !g_array_index(sites, PmSite, sites->len - 1).is_planted ||
           !pm_arch_decode_before(pm_space_code(walker->space), address, PM_OP_CALL, &call) ||
           call.target == 0;
}

static gboolean scan_for(Walker *walker, const Frame *frame, PmCallerFit wanted)
{
    gboolean exact;
    guint64 first = lowest_slot(walker, frame, &exact), address;
    guint depth = walker->walk->sites->len;
    for (guint64 slot = first; slot - first < SCAN_BYTES && walker->candidates < MAX_CANDIDATES &&
                               read_return(walker->copy, slot, &address);
         slot += WORD) {
        if (!pm_code_is_return_address(walker->space, address))
            continue;
        walker->candidates++;
        Frame caller;
        if (pm_code_fit_caller(walker->space, &frame->site, frame->registers.pc, address,
                               (gint64)(slot - sp_of(frame))) == wanted &&
            step_by_slot(walker, frame, slot, wanted != PM_CALLER_CERTAIN, &caller) &&
            walk_from(walker, caller) && is_borne_out(walker, address, wanted))
            return TRUE;
        g_array_set_size(walker->walk->sites, depth);
    }
    return FALSE;
}

static gboolean scan(Walker *walker, const Frame *frame)
{
    /* A table that could be followed and led nowhere is not improved on by guessing. */
    if ((frame->rule && !lacks_base(frame) && !has_scratch_base(frame)) ||
        frame->site.is_signal_frame || walker->nested_scans == MAX_NESTED_SCANS)
        return FALSE;
    walker->nested_scans++;
    guint before = walker->candidates;
    gboolean found = scan_for(walker, frame, PM_CALLER_CERTAIN);
    if (!found && walker->nested_scans == 1)
        walker->candidates = before;
    /* Other bases serve to realign the stack, and the gap that this leaves is all stale words. */
    if (!found && (!frame->rule || pm_rule_base(frame->rule) == pm_arch.fp))
        found = scan_for(walker, frame, PM_CALLER_POSSIBLE);
    walker->nested_scans--;
    return found;
}

/* Whether all that the frame lacks for a step is the link register. */
static gboolean lacks_link(Walker *walker, const Frame *frame)
{
    if (pm_arch.link < 0 || pm_register_known(&frame->registers, (guint)pm_arch.link))
        return FALSE;
    if (frame->rule)
        return !pm_rule_saves_return(frame->rule);
    const PmFrameStudy *study = pm_code_study(walker->space, &frame->site, frame->registers.pc);
    const PmShapes *found = study->from_entry.count > 0 ? &study->from_entry : &study->to_return;
    return found->count > 0 && found->shapes[0].return_offset == PM_NOT_SAVED;
}

/* `address` is the return address of the frame's caller, if `link` is the right guess. */
static gboolean step_by_link(Walker *walker, Frame frame, guint64 link, guint64 address,
                             Frame *caller)
{
    Frame next;
    pm_register_set(&frame.registers, pm_arch.link, link);
    if (!step(walker, &frame, caller) || !step(walker, caller, &next))
        return FALSE;
    caller->site.inferred = TRUE;
    return next.registers.pc == address;
}

/* A caller that was itself called through a pointer has no name, but its frame record leads on. */
static gboolean walk_past_caller(Walker *walker, const Frame *frame, guint64 slot)
{
    Frame next = {0};
    guint64 fp = pm_memory_word(walker->copy, slot - WORD);
    read_return(walker->copy, slot, &next.registers.pc);
    pm_register_set(&next.registers, pm_arch.fp, fp);
    if (!enter(walker, frame, TRUE, &next))
        return FALSE;
    pm_register_set(&next.registers, pm_arch.sp, slot + WORD);
    place_by_fp(walker, &next);
    g_array_append_val(walker->walk->sites, ((PmSite){.inferred = TRUE}));
    return walk_from(walker, next);
}

typedef struct {
    Frame first_fit;      /* its pc is 0 if no call has fitted */
    guint64 first_record; /* the slot of the lowest return address with a frame pointer under it */
    gboolean is_by_pointer;
} LinkSearch;

/* Tries the calls in the function that was called before `address`, which is at `slot`. */
static gboolean walk_by_link(Walker *walker, const Frame *frame, guint64 slot, guint64 address,
                             LinkSearch *search)
{
    PmInstruction call;
    if (!pm_space_module(walker->space, address) ||
        !pm_arch_decode_before(pm_space_code(walker->space), address, PM_OP_CALL, &call))
        return FALSE;
    guint64 function = pm_code_callee(walker->space, &call);
    if (search->first_record == 0 &&
        pm_memory_word(walker->copy, slot - WORD) - slot < SCAN_BYTES) {
        search->first_record = slot;
        search->is_by_pointer = function == 0;
    }
    guint depth = walker->walk->sites->len;
    const PmLeafCalls calls =
        *pm_link_register_find_calls(walker->space, function, frame->registers.pc);
    Frame caller;
    for (guint i = 0; i < calls.count && walker->candidates < MAX_CANDIDATES; i++) {
        if (!step_by_link(walker, *frame, calls.returns[i], address, &caller))
            continue;
        walker->candidates++;
        if (depth == 1)
            pm_register_set(&walker->walk->registers, pm_arch.link, calls.returns[i]);
        if (i < calls.direct && search->first_fit.registers.pc == 0)
            search->first_fit = caller;
        /* Above a live frame, any call through a pointer would fit as well. */
        if ((i < calls.direct || search->first_record == 0 || search->first_record == slot) &&
            walk_from(walker, caller))
            return TRUE;
        g_array_set_size(walker->walk->sites, depth);
    }
    return FALSE;
}

static gboolean recover_link(Walker *walker, const Frame *frame)
{
    enum { MAX_FRAME_BYTES = 64 << 10, MAX_ABOVE_RECORD = 2 << 10 };
    LinkSearch search = {0};
    guint64 address;
    for (guint64 slot = sp_of(frame);
         slot - sp_of(frame) < MAX_FRAME_BYTES &&
         (search.first_record == 0 || slot - search.first_record < MAX_ABOVE_RECORD) &&
         read_return(walker->copy, slot, &address);
         slot += WORD)
        if (walk_by_link(walker, frame, slot, address, &search))
            return TRUE;
    if (search.first_fit.registers.pc != 0)
        return walk_from(walker, search.first_fit);
    return search.is_by_pointer && walk_past_caller(walker, frame, search.first_record);
}

/* Some fibers and runtimes mark their first frame with a null return address. */
static gboolean returns_to_null(Walker *walker, const Frame *frame)
{
    PmRegisters caller;
    return frame->rule && pm_rule_is_dwarf(frame->rule) && !has_scratch_base(frame) &&
           !frame->site.inferred && !frame->site.is_signal_frame && walker->walk->sites->len > 1 &&
           pm_rule_apply(frame->rule, walker->copy, &frame->registers, &caller) && caller.pc == 0;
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
    if (result == PM_STEP_TO_CALLER && !enter(walker, frame, FALSE, caller))
        return PM_STEP_DECLINED;
    if (result == PM_STEP_TO_CALLER)
        place_by_fp(walker, caller);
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
    return enter(walker, frame, FALSE, caller) ? crossing : PM_GO_LOST;
}

/* Returns whether the root was reached. */
static gboolean walk_from(Walker *walker, Frame frame)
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
        if (crossing == PM_GO_SAME_STACK && !step(walker, &frame, &caller))
            return lacks_link(walker, &frame)
                       ? recover_link(walker, &frame)
                       : returns_to_null(walker, &frame) || scan(walker, &frame);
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
    walk->complete = walk_from(&walker, leaf);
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
