/* Where no step leads on: a search of the stack for the caller. */
#include "unwind/link_register.h"
#include "unwind/walker.h"

enum { MAX_CANDIDATES = 256, MAX_NESTED_SCANS = 8 };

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
    guint64 first = pm_walker_lowest_slot(walker, frame, &exact), address;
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
            pm_walker_step_by_slot(walker, frame, slot, wanted != PM_CALLER_CERTAIN, &caller) &&
            pm_walker_walk_from(walker, caller) && is_borne_out(walker, address, wanted))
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
    if (!pm_walker_step(walker, &frame, caller) || !pm_walker_step(walker, caller, &next))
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
    if (!pm_walker_enter(walker, frame, TRUE, &next))
        return FALSE;
    pm_register_set(&next.registers, pm_arch.sp, slot + WORD);
    pm_walker_place_by_fp(walker, &next);
    g_array_append_val(walker->walk->sites, ((PmSite){.inferred = TRUE}));
    return pm_walker_walk_from(walker, next);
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
            pm_walker_walk_from(walker, caller))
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
        return pm_walker_walk_from(walker, search.first_fit);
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

/* musl's start-up code only jumps, so on AArch64 its last function has the stack's first record. */
static gboolean has_first_record(Walker *walker, const Frame *frame)
{
    enum { MAX_DEPTH = 128 };
    guint64 fp = pm_register_or_0(&frame->registers, pm_arch.fp), record[2];
    return !frame->rule && pm_space_process(walker->space)->stat.stack_start - fp <= MAX_DEPTH &&
           fp >= sp_of(frame) && pm_memory_read(walker->copy, fp, record, sizeof record) &&
           record[0] == 0 && record[1] == 0;
}

gboolean pm_walker_search(Walker *walker, const Frame *frame)
{
    return lacks_link(walker, frame) ? recover_link(walker, frame)
                                     : returns_to_null(walker, frame) ||
                                           has_first_record(walker, frame) || scan(walker, frame);
}
