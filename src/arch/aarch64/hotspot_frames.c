#include "arch/hotspot_frames.h"

#include "arch/aarch64/registers.h"

#include <string.h>

enum { WORD = 8, MAX_EXIT_INSTRUCTIONS = 6, MAX_ADAPTER_INSTRUCTIONS = 256 };

/* The sender's sp comes in one of these, by the version. The interpreter's own is in `ESP`. */
enum { OLD_SENDER_SP = 13, NEW_SENDER_SP = 19, ESP = 20 };

#define POP_RECORD 0xa8c17bfd /* LDP x29, x30, [sp], 16 */

const PmHotspotAbi pm_hotspot_abi = {
    .sender_sp_slot = -1,
    .method_slot = -3,
    .cache_slot = -7,
    .locals_slot = -8,
    .bcp_slot = -9,
    .monitors_slot = -10,
    .thread_slot = -1,
    .method_register = 12,
    .bcp_register = 22,
    .locals_register = 24,
};

static guint32 word_of(const PmHotspotCodelet *codelet, gsize offset)
{
    guint32 word = 0;
    if (offset < codelet->size && codelet->size - offset >= sizeof word)
        memcpy(&word, codelet->bytes + offset, sizeof word);
    return word;
}

/* The offset of the first instruction that fits; the codelet's size if none does. */
static gsize find(const PmHotspotCodelet *codelet, guint32 mask, guint32 wanted)
{
    gsize at = 0;
    while (at < codelet->size && (word_of(codelet, at) & mask) != wanted)
        at += INSTRUCTION;
    return MIN(at, codelet->size);
}

/* After the frame record is popped, a method restores the sender's sp and returns. */
static gboolean leave(const PmHotspotCodelet *codelet, const PmMemory *stack,
                      const PmRegisters *registers, PmRegisters *caller)
{
    guint64 sp = registers->value[SP], esp = pm_register_or_0(registers, ESP);
    guint64 fp = pm_register_or_0(registers, FP), pc = pm_register_or_0(registers, LR);
    gsize start = registers->pc - codelet->start;
    for (gsize i = 0; i < MAX_EXIT_INSTRUCTIONS; i++) {
        guint32 word = word_of(codelet, start + i * INSTRUCTION);
        if (word == RET) {
            pm_hotspot_set_caller(caller, pc, sp, fp);
            return TRUE;
        }
        if (word == POP_RECORD && i == 0) {
            fp = pm_memory_word(stack, sp);
            pc = pm_memory_word(stack, sp + WORD);
            sp += 2 * WORD;
        } else if ((word & 0xffe0ffff) == (0xaa0003e0 | ESP)) { /* MOV esp, x */
            esp = pm_register_or_0(registers, (int)bits(word, 16, 5));
        } else if (word == (0x927cec1f | ESP << 5) || word == (0x9100001f | ESP << 5)) {
            sp = esp & -16; /* AND sp, esp, -16; MOV sp, esp */
        } else {
            break;
        }
    }
    return FALSE;
}

/* An entry keeps the return address in its register until it has all but built the frame. */
static PmHotspotFrameState enter(const PmHotspotCodelet *codelet, const PmRegisters *registers,
                                 const PmMemory *stack, PmRegisters *caller)
{
    gsize at = registers->pc - codelet->start;
    gsize sets_fp = find(codelet, G_MAXUINT32, 0x910143fd); /* ADD x29, sp, 80 */
    gsize saves_sp = find(codelet, 0xffff83ff, 0xa90403ff); /* STP xzr, x, [sp, 64] */
    guint64 fp = pm_register_or_0(registers, FP), pc = pm_register_or_0(registers, LR);
    if (sets_fp == codelet->size || saves_sp == codelet->size) {
        gboolean is_new =
            find(codelet, 0xffffffff, 0x9100001f | NEW_SENDER_SP << 5) < codelet->size;
        guint64 sender = pm_register_or_0(registers, is_new ? NEW_SENDER_SP : OLD_SENDER_SP);
        pm_hotspot_set_caller(caller, pc, MAX(sender, registers->value[SP]), fp);
        return PM_HOTSPOT_FRAME_ABSENT;
    }
    /* Newer versions store the method's mirror and more after that, which nothing here reads. */
    if (at > saves_sp || !pm_register_known(registers, LR))
        return PM_HOTSPOT_FRAME_BUILT;
    guint64 sender = pm_register_or_0(registers, (int)bits(word_of(codelet, saves_sp), 10, 5));
    pm_hotspot_set_caller(caller, pc, sender, at > sets_fp ? pm_memory_word(stack, fp) : fp);
    return PM_HOTSPOT_FRAME_ENTERING;
}

PmHotspotFrameState pm_arch_hotspot_frame_state(const PmHotspotCodelet *codelet,
                                                const PmMemory *stack, const PmRegisters *registers,
                                                PmRegisters *caller)
{
    if (leave(codelet, stack, registers, caller))
        return PM_HOTSPOT_FRAME_ABSENT;
    return codelet->is_method_entry ? enter(codelet, registers, stack, caller)
                                    : PM_HOTSPOT_FRAME_BUILT;
}

/* The adapter into the interpreter keeps the sender's sp, and then makes room for the arguments. */
void pm_arch_hotspot_leave_adapter(const PmMemory *code, const PmMemory *stack G_GNUC_UNUSED,
                                   const PmRegisters *registers, PmRegisters *caller)
{
    guint64 sp = registers->value[SP], at = registers->pc;
    PmInstruction before;
    for (int i = 0; i < MAX_ADAPTER_INSTRUCTIONS; i++) {
        at -= INSTRUCTION;
        guint32 word = instruction_at(code, at);
        if (word == (0x910003e0 | OLD_SENDER_SP) || word == (0x910003e0 | NEW_SENDER_SP)) {
            sp = pm_register_or_0(registers, (int)bits(word, 0, 5));
            break;
        }
        if (!pm_arch_decode(code, at, &before) || before.operation >= PM_OP_JUMP)
            break;
    }
    pm_hotspot_set_caller(caller, pm_register_or_0(registers, LR), sp,
                          pm_register_or_0(registers, FP));
}

guint64 pm_arch_hotspot_call_target(const PmMemory *code, guint64 pc)
{
    PmInstruction call;
    return pm_arch_decode_before(code, pc, PM_OP_CALL, &call) ? call.target : 0;
}

guint pm_arch_hotspot_barrier_offset(const guint8 *code, gsize size)
{
    guint32 words[2] = {0}; /* LDR x8, [x28, offset]; MOV sp, x8 */
    memcpy(words, code, MIN(size, sizeof words));
    return (words[0] & 0xffc003ff) == 0xf9400388 && words[1] == 0x9100011f
               ? WORD * bits(words[0], 10, 12)
               : 0;
}
