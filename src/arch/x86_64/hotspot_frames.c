#include "arch/hotspot_frames.h"

#include "arch/x86_64/registers.h"

#include <string.h>

enum { WORD = 8, MAX_EXIT_INSTRUCTIONS = 10, MAX_ADAPTER_INSTRUCTIONS = 128 };

const PmHotspotAbi pm_hotspot_abi = {
    .sender_sp_slot = -1,
    .method_slot = -3,
    .cache_slot = -6,
    .locals_slot = -7,
    .bcp_slot = -8,
    .monitors_slot = -9,
    .thread_slot = 3,
    .method_register = RBX,
    .bcp_register = R13,
    .locals_register = R14,
};

typedef struct {
    PmMemory memory;
    const PmHotspotCodelet *codelet;
} CodeletMemory;

static gsize read_codelet(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const PmHotspotCodelet *codelet = ((const CodeletMemory *)memory)->codelet;
    guint64 offset = address - codelet->start;
    if (offset >= codelet->size || size == 0)
        return 0;
    size = MIN(size, codelet->size - offset);
    memcpy(buffer, codelet->bytes + offset, size);
    return size;
}

/* An entry pops the return address, pushes the locals, and builds the frame below them. */
static PmHotspotFrameState enter(const PmHotspotCodelet *codelet, const PmMemory *stack,
                                 const PmRegisters *registers, PmRegisters *caller)
{
    /* pop rax; lea r14, [rsp + rcx * 8 - 8] */
    static const guint8 popping[] = {0x58, 0x4c, 0x8d, 0x74, 0xcc, 0xf8};
    /* push rax; push rbp; mov rbp, rsp; push r13 */
    static const guint8 building[] = {0x50, 0x55, 0x48, 0x8b, 0xec, 0x41, 0x55};
    enum { PUSHED_RETURN = 1, PUSHED_FP = 2, SET_FP = 5 };
    const guint8 *pop = memmem(codelet->bytes, codelet->size, popping, sizeof popping);
    const guint8 *build = memmem(codelet->bytes, codelet->size, building, sizeof building);
    const guint8 *at = codelet->bytes + (registers->pc - codelet->start);
    guint64 sp = registers->value[RSP], fp = pm_register_or_0(registers, RBP);
    guint64 sender_sp = pm_register_or_0(registers, R13);
    if (!pop || !build) {
        pm_hotspot_set_caller(caller, pm_memory_word(stack, sp), sender_sp, fp);
        return PM_HOTSPOT_FRAME_ABSENT;
    }
    if (at <= pop || at - build == PUSHED_RETURN)
        pm_hotspot_set_caller(caller, pm_memory_word(stack, sp), sender_sp, fp);
    else if (at <= build)
        pm_hotspot_set_caller(caller, pm_register_or_0(registers, RAX), sender_sp, fp);
    else if (at - build == PUSHED_FP)
        pm_hotspot_set_caller(caller, pm_memory_word(stack, sp + WORD), sender_sp, fp);
    else if (fp == 0 || sp <= fp + (guint64)(pm_hotspot_abi.monitors_slot * (gint64)WORD))
        return PM_HOTSPOT_FRAME_BUILT;
    else
        pm_hotspot_set_caller(caller, pm_memory_word(stack, fp + WORD),
                              at - build == SET_FP ? sender_sp : pm_memory_word(stack, fp - WORD),
                              pm_memory_word(stack, fp));
    return PM_HOTSPOT_FRAME_ENTERING;
}

static gboolean is_code(const guint8 *bytes, guint size, const char *code)
{
    return size == strlen(code) && memcmp(bytes, code, size) == 0;
}

/*
 * After `leave`, a method pops its return address, restores the sender's sp, and jumps back: by r13
 * and rbx, or if it is native by rdi and r11. No other jump of the interpreter is by r13 or rdi.
 */
static gboolean leave(const PmHotspotCodelet *codelet, const PmMemory *stack,
                      const PmRegisters *registers, PmRegisters *caller)
{
    CodeletMemory code = {{read_codelet}, codelet};
    guint64 at = registers->pc, sp = registers->value[RSP];
    gboolean has_popped = TRUE;
    PmInstruction next;
    for (int i = 0; i < MAX_EXIT_INSTRUCTIONS && pm_arch_decode(&code.memory, at, &next); i++) {
        const guint8 *bytes = codelet->bytes + (at - codelet->start);
        gboolean by_r13 = is_code(bytes, next.size, "\x41\xff\xe5");
        if (by_r13 || is_code(bytes, next.size, "\xff\xe7")) {
            pm_hotspot_set_caller(caller,
                                  has_popped ? pm_register_or_0(registers, by_r13 ? R13 : RDI)
                                             : pm_memory_word(stack, registers->value[RSP]),
                                  sp, pm_register_or_0(registers, RBP));
            return TRUE;
        }
        if (is_code(bytes, next.size, "\x48\x8b\xe3"))
            sp = pm_register_or_0(registers, RBX);
        else if (is_code(bytes, next.size, "\x49\x8b\xe3"))
            sp = pm_register_or_0(registers, R11);
        else if (next.operation == PM_OP_GROW)
            has_popped = FALSE;
        else if (next.operation != PM_OP_OTHER && next.operation != PM_OP_BRANCH)
            return FALSE;
        at += next.size;
    }
    return FALSE;
}

PmHotspotFrameState pm_arch_hotspot_frame_state(const PmHotspotCodelet *codelet,
                                                const PmMemory *stack, const PmRegisters *registers,
                                                PmRegisters *caller)
{
    if (leave(codelet, stack, registers, caller))
        return PM_HOTSPOT_FRAME_ABSENT;
    return codelet->is_method_entry ? enter(codelet, stack, registers, caller)
                                    : PM_HOTSPOT_FRAME_BUILT;
}

/* An adapter takes the return address into rax, makes room for the arguments, and puts it back. */
void pm_arch_hotspot_leave_adapter(const PmMemory *code, const PmMemory *stack,
                                   const PmRegisters *registers, PmRegisters *caller)
{
    guint64 at = registers->pc, sp = registers->value[RSP], fp = pm_register_or_0(registers, RBP);
    guint64 sender_sp = pm_register_or_0(registers, R13);
    PmInstruction next;
    guint8 bytes[16];
    for (int i = 0; i < MAX_ADAPTER_INSTRUCTIONS && pm_arch_decode(code, at, &next) &&
                    next.size <= sizeof bytes && pm_memory_read(code, at, bytes, next.size) &&
                    next.operation != PM_OP_CALL;
         i++, at += next.size) {
        gboolean takes = is_code(bytes, next.size, "\x58") || /* pop rax; mov rax, [rsp] */
                         is_code(bytes, next.size, "\x48\x8b\x04\x24");
        gboolean puts = is_code(bytes, next.size, "\x50") || /* push rax; mov [rsp], rax */
                        is_code(bytes, next.size, "\x48\x89\x04\x24");
        if (takes || puts || next.operation == PM_OP_JUMP) {
            pm_hotspot_set_caller(
                caller, puts ? pm_register_or_0(registers, RAX) : pm_memory_word(stack, sp),
                takes || next.target != 0 ? sp + WORD : sender_sp, fp);
            return;
        }
        if (is_code(bytes, next.size, "\x4c\x8b\xec")) /* mov r13, rsp */
            sender_sp = sp;
        if (next.operation == PM_OP_GROW)
            sp -= (guint64)next.amount;
    }
}

guint64 pm_arch_hotspot_call_target(const PmMemory *code, guint64 pc)
{
    guint8 far[2 + WORD + 3]; /* mov r10, TARGET; call r10 */
    if (pm_memory_read(code, pc - sizeof far, far, sizeof far) && is_code(far, 2, "\x49\xba") &&
        is_code(far + 2 + WORD, 3, "\x41\xff\xd2"))
        return pm_memory_word(code, pc - sizeof far + 2);
    PmInstruction call;
    return pm_arch_decode_before(code, pc, PM_OP_CALL, &call) ? call.target : 0;
}

guint pm_arch_hotspot_barrier_offset(const guint8 *code, gsize size)
{
    static const guint8 load[] = {0x49, 0x8b, 0xa7}; /* mov rsp, [r15 + OFFSET] */
    guint32 offset = 0;
    if (size >= sizeof load + sizeof offset && memcmp(code, load, sizeof load) == 0)
        memcpy(&offset, code + sizeof load, sizeof offset);
    return offset;
}
