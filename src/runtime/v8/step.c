/*
 * Most code that has made a call has a frame, with the usual record of frame pointer and return
 * address. Code that was interrupted may have none: in a prologue or an epilogue, and in the many
 * builtins that do without. The frame pointer is then its caller's, who would be skipped.
 */
#include "runtime/v8/step.h"

#include "unwind/code.h"

enum { LOOK_AHEAD = 48, BASELINE_PROLOGUE = 64, MAX_SEARCH = 4096 };

typedef struct {
    PmV8Builtins *builtins;
    PmV8Codes *codes;
    const PmWalkedFrame *frame;
    guint64 sp;
    PmRegisters *caller;
} Stepper;

typedef enum {
    FORECAST_NONE,
    FORECAST_FRAMED,    /* the frame is about to be taken down */
    FORECAST_FRAMELESS, /* and the return address is in a known slot */
    FORECAST_JUGGLED,   /* frameless too, but that address is being moved past the arguments */
} Forecast;

static gboolean is_v8_code(PmV8Builtins *builtins, guint64 address)
{
    const PmModule *module = pm_space_module(builtins->space, address);
    return module && (pm_v8_builtins_locate(builtins, address) != 0 ||
                      (!module->binary && !pm_mapping_has_named_file(&module->mapping)));
}

/* AArch64's branches do not reach far, so a rare exit is a jump that a branch skips. */
static gboolean skips_jump(const PmMemory *code, guint64 pc, const PmInstruction *branch)
{
    enum { MAX_SKIPPED = 24 };
    return pm_arch.link >= 0 && branch->operation == PM_OP_BRANCH &&
           branch->target - pc <= MAX_SKIPPED &&
           pm_arch_decode_before(code, branch->target, PM_OP_JUMP, &(PmInstruction){0});
}

/* Follows the instructions ahead, not taking branches, until they build a frame or return. */
static Forecast look_ahead(const PmMemory *code, guint64 pc, gint64 *slot)
{
    gint64 sp = 0, lowest_push = G_MAXINT64;
    gboolean is_exact = TRUE;
    PmInstruction next;
    for (int i = 0; i < LOOK_AHEAD && pm_arch_decode(code, pc, &next); i++) {
        pc = next.operation == PM_OP_JUMP || skips_jump(code, pc, &next) ? next.target
                                                                         : pc + next.size;
        gint64 growth = next.operation == PM_OP_GROW ? next.amount : 0;
        if (next.leaves_frame || (next.moves_fp && growth <= 0 && !next.is_store))
            return FORECAST_FRAMED;
        if (next.sets_fp || next.operation == PM_OP_RETURN) {
            *slot = next.sets_fp ? sp + PM_V8_WORD : sp;
            return is_exact && *slot >= 0 && *slot < lowest_push ? FORECAST_FRAMELESS
                                                                 : FORECAST_JUGGLED;
        }
        if (next.operation == PM_OP_CALL || next.operation == PM_OP_DEAD_END || pc == 0)
            break;
        sp -= growth;
        if (growth > 0 && sp >= 0 && !next.moves_fp)
            lowest_push = MIN(lowest_push, sp);
        is_exact &= next.operation != PM_OP_SET_SP;
    }
    return FORECAST_NONE;
}

static gboolean returns_to_v8(const Stepper *stepper, guint64 address)
{
    return is_v8_code(stepper->builtins, address) &&
           pm_code_is_return_address(stepper->builtins->space, address);
}

static gboolean leave(const Stepper *stepper, guint64 pc, guint64 sp)
{
    stepper->caller->pc = pc & pm_arch.code_address_mask;
    pm_register_set(stepper->caller, pm_arch.sp, sp);
    pm_register_set(stepper->caller, pm_arch.fp, stepper->frame->registers->value[pm_arch.fp]);
    return pm_space_module(stepper->builtins->space, stepper->caller->pc) != NULL;
}

/* To the return address at `offset` on the stack. */
static gboolean leave_by_slot(const Stepper *stepper, gint64 offset, gboolean is_sure)
{
    guint64 slot = stepper->sp + (guint64)offset, pc = pm_memory_word(stepper->frame->stack, slot);
    return (is_sure || returns_to_v8(stepper, pc & pm_arch.code_address_mask)) &&
           leave(stepper, pc, slot + PM_V8_WORD);
}

/* The link register keeps a return address that a frame has saved, or that has been used. */
static gboolean is_stale(const Stepper *stepper, guint64 link)
{
    const PmRegisters *registers = stepper->frame->registers;
    guint64 saved =
        pm_memory_word(stepper->frame->stack, registers->value[pm_arch.fp] + PM_V8_WORD);
    guint64 from = pm_v8_builtins_locate(stepper->builtins, link);
    guint64 to = pm_v8_builtins_locate(stepper->builtins, registers->pc);
    PmShapes path = {0};
    if (from != 0 && to != 0)
        pm_shapes_from_entry(pm_space_code(stepper->builtins->space), from, to, &path);
    return link == (saved & pm_arch.code_address_mask) || path.count > 0;
}

/* To the address that a call left: in the link register, or else at `offset` on the stack. */
static gboolean leave_by_call(const Stepper *stepper, gint64 offset, gboolean is_sure)
{
    if (pm_arch.link < 0)
        return leave_by_slot(stepper, offset, is_sure);
    guint64 pc =
        pm_register_or_0(stepper->frame->registers, pm_arch.link) & pm_arch.code_address_mask;
    return (is_sure || (returns_to_v8(stepper, pc) && !is_stale(stepper, pc))) &&
           leave(stepper, pc, stepper->sp);
}

/* To the one return address that the registers hold. */
static gboolean leave_by_register(const Stepper *stepper)
{
    const PmRegisters *registers = stepper->frame->registers;
    guint64 pc = 0;
    for (int i = 0; i < pm_arch.register_count; i++) {
        guint64 value = registers->value[i];
        if (!pm_register_known(registers, (guint)i) || value == pc || value == registers->pc ||
            !returns_to_v8(stepper, value))
            continue;
        if (pc != 0)
            return FALSE;
        pc = value;
    }
    return pc != 0 && leave(stepper, pc, stepper->sp);
}

/* Likewise to the one in the caller's frame, below which a builtin is spreading arguments. */
static gboolean leave_by_search(const Stepper *stepper)
{
    guint64 fp = stepper->frame->registers->value[pm_arch.fp], pc = 0, word;
    if (fp - stepper->sp > MAX_SEARCH)
        return FALSE;
    for (guint64 at = stepper->sp;
         at < fp && pm_memory_read(stepper->frame->stack, at, &word, sizeof word);
         at += sizeof word) {
        if (word == pc || !returns_to_v8(stepper, word))
            continue;
        if (pc != 0)
            return FALSE;
        pc = word;
    }
    return pc != 0 && leave(stepper, pc, stepper->sp);
}

/* `site` and `pc` are in the original of the builtins. Even one without a frame calls the write
 * barrier. */
static gboolean leave_builtin(const Stepper *stepper, guint64 site, guint64 pc)
{
    const PmShapes *found =
        &pm_code_study(stepper->builtins->space, &(PmSite){site}, pc)->from_entry;
    const PmShape *shape = &found->shapes[0];
    gboolean is_exact = found->count > 0 && shape->exact;
    /* The link register would still hold a return address, from this or from an earlier call. */
    if ((is_exact || pm_arch.link >= 0) && found->uses_fp)
        return FALSE;
    if (is_exact && shape->return_offset >= 0 &&
        leave_by_slot(stepper, shape->return_offset, FALSE))
        return TRUE;
    if (site != pc)
        return FALSE;
    return leave_by_call(stepper, 0, FALSE) ||
           (pm_arch.link < 0 && found->count > 0 && !found->uses_fp &&
            (leave_by_register(stepper) || leave_by_search(stepper)));
}

/* On x86-64, baseline code has a builtin build its frame. It leaves no stale word on the stack. */
static gboolean leave_baseline_prologue(const Stepper *stepper, guint64 pc)
{
    if (pm_arch.link >= 0 || !leave_by_call(stepper, 0, FALSE))
        return FALSE;
    stepper->codes->round++;
    PmMapping near = pm_space_module(stepper->builtins->space, pc)->mapping;
    near.start = MAX(near.start, pc - 2 * (guint64)BASELINE_PROLOGUE);
    const PmV8Code *code = pm_v8_code_find(stepper->codes, &near, pc);
    return code && code->header.kind == PM_V8_CODE_BASELINE &&
           pc - code->header.start < BASELINE_PROLOGUE;
}

static gboolean leave_frameless(const Stepper *stepper, gboolean is_interrupted)
{
    guint64 pc = stepper->frame->registers->pc;
    guint64 builtin = pm_v8_builtins_locate(stepper->builtins, pc);
    if (!is_interrupted)
        return builtin != 0 && leave_builtin(stepper, builtin - 1, builtin);
    gint64 slot;
    switch (look_ahead(pm_space_code(stepper->builtins->space), builtin ?: pc, &slot)) {
    case FORECAST_FRAMED:
        return FALSE;
    case FORECAST_FRAMELESS:
        return leave_by_call(stepper, slot, TRUE);
    case FORECAST_JUGGLED:
        /* Only the stack is juggled with, and never the link register. */
        return leave_by_call(stepper, 0, pm_arch.link >= 0) || leave_by_register(stepper);
    default:
        return builtin != 0 ? leave_builtin(stepper, builtin, builtin)
                            : leave_baseline_prologue(stepper, pc);
    }
}

static gboolean leave_frame(const Stepper *stepper, guint64 fp)
{
    guint64 record[2];
    if (fp < stepper->sp || !pm_memory_read(stepper->frame->stack, fp, record, sizeof record) ||
        !leave(stepper, record[1], fp + sizeof record))
        return FALSE;
    pm_register_set(stepper->caller, pm_arch.fp, record[0]);
    return TRUE;
}

PmStep pm_v8_step(PmV8Builtins *builtins, PmV8Codes *codes, const PmWalkedFrame *frame,
                  PmRegisters *caller)
{
    const PmRegisters *registers = frame->registers;
    PmSite *site = frame->site;
    if (site->is_signal_frame || !is_v8_code(builtins, site->address))
        return PM_STEP_DECLINED;
    guint64 fp = registers->value[pm_arch.fp];
    if (!pm_register_known(registers, (guint)pm_arch.fp) || fp % PM_V8_WORD != 0)
        return PM_STEP_LOST;
    Stepper stepper = {builtins, codes, frame, registers->value[pm_arch.sp], caller};
    gboolean is_interrupted = site->address == registers->pc;
    guint64 flags = is_interrupted ? PM_V8_INTERRUPTED
                    : frame->sites->len > 1 && site[-1].detail & PM_V8_FRAMELESS
                        ? PM_V8_CALLS_FRAMELESS
                        : 0;
    if (leave_frameless(&stepper, is_interrupted))
        site->detail = PM_V8_FRAMELESS | flags;
    else if (leave_frame(&stepper, fp))
        site->detail = fp | flags;
    return site->detail != 0 ? PM_STEP_TO_CALLER : PM_STEP_LOST;
}
