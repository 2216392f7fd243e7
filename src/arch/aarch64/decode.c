/* Masks suffice for the few forms that matter. x86_64/decode.c says what Capstone would cost. */
#include "arch/aarch64/registers.h"

static PmInstruction flow(PmOperation operation, guint64 address, gint64 instructions)
{
    return (PmInstruction){.operation = operation,
                           .target = address + (guint64)(instructions * INSTRUCTION)};
}

static PmInstruction classify_flow(guint32 word, guint64 address)
{
    if ((word & 0x7c000000) == 0x14000000) /* B, BL */
        return flow(word >> 31 ? PM_OP_CALL : PM_OP_JUMP, address, signed_bits(word, 0, 26));
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* B.cond, CBZ */
        return flow(PM_OP_BRANCH, address, signed_bits(word, 5, 19));
    if ((word & 0x7e000000) == 0x36000000) /* TBZ */
        return flow(PM_OP_BRANCH, address, signed_bits(word, 5, 14));
    if ((word & 0xfe9f0000) == 0xd61f0000) { /* BR, BLR, RET, and their authenticating forms */
        static const PmOperation kinds[] = {PM_OP_JUMP, PM_OP_CALL, PM_OP_RETURN, PM_OP_DEAD_END};
        return (PmInstruction){.operation = kinds[bits(word, 21, 2)]};
    }
    gboolean is_trap = word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000; /* UDF, BRK */
    return (PmInstruction){.operation = is_trap ? PM_OP_DEAD_END : PM_OP_OTHER};
}

static void note_register(PmInstruction *instruction, guint number, gint64 offset)
{
    if (number == FP) {
        instruction->moves_fp = TRUE;
        instruction->fp_offset = offset;
    } else if (number == LR) {
        instruction->moves_link = TRUE;
        instruction->link_offset = offset;
    }
}

/* A load or store at sp. With write-back, the data is at the lower of the two stack pointers. */
static PmInstruction transfer(guint32 word, gboolean writes_back, gint64 offset, guint first,
                              guint second)
{
    PmInstruction instruction = {.operation = writes_back ? PM_OP_GROW : PM_OP_OTHER,
                                 .amount = writes_back ? -offset : 0,
                                 .is_store = !bits(word, 22, 1)};
    note_register(&instruction, first, writes_back ? 0 : offset);
    note_register(&instruction, second, (writes_back ? 0 : offset) + 8);
    return instruction;
}

static PmInstruction classify(guint32 word, guint64 address)
{
    guint target = bits(word, 0, 5), base = bits(word, 5, 5);
    if ((word & 0xbf800000) == 0x91000000) { /* ADD, SUB with an immediate */
        gint64 amount = (gint64)bits(word, 10, 12) << (bits(word, 22, 1) * 12);
        if (target == SP && base == SP)
            return (PmInstruction){.operation = PM_OP_GROW,
                                   .amount = bits(word, 30, 1) ? amount : -amount};
        return (PmInstruction){.operation = target == SP ? PM_OP_SET_SP : PM_OP_OTHER,
                               .amount = amount,
                               .sets_fp = target == FP && base == SP};
    }
    if (target == SP && ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000))
        return (PmInstruction){.operation = PM_OP_SET_SP}; /* with a register; AND */
    if (base == SP && (word & 0xfe000000) == 0xa8000000)   /* STP, LDP */
        return transfer(word, bits(word, 23, 1) != 0, 8 * signed_bits(word, 15, 7), target,
                        bits(word, 10, 5));
    if (base == SP && (word & 0x3e800000) == 0x2c800000) /* the same for vectors, writing back */
        return transfer(word, TRUE, (4 << bits(word, 30, 2)) * signed_bits(word, 15, 7), 0, 0);
    if (base == SP && (word & 0xffa00400) == 0xf8000400) /* STR, LDR, writing back */
        return transfer(word, TRUE, signed_bits(word, 12, 9), target, 0);
    if (base == SP && (word & 0xff800000) == 0xf9000000) /* STR, LDR */
        return transfer(word, FALSE, 8 * (gint64)bits(word, 10, 12), target, 0);
    if (base == SP && (word & 0x3f200400) == 0x3c000400) /* STR, LDR of a vector, writing back */
        return transfer(word, TRUE, signed_bits(word, 12, 9), 0, 0);
    if (word == 0xd280001d || word == 0xaa1f03fd) /* MOV x29, 0 or xzr */
        return (PmInstruction){.clears_fp = TRUE};
    if (word == 0xd2800ba8) /* MOV x8, 93 */
        return (PmInstruction){.ends_thread = TRUE};
    return classify_flow(word, address);
}

gboolean pm_arch_decode(const PmMemory *code, guint64 address, PmInstruction *instruction)
{
    guint32 word;
    if (address % INSTRUCTION != 0 || !pm_memory_read(code, address, &word, sizeof word))
        return FALSE;
    *instruction = classify(word, address);
    instruction->size = INSTRUCTION;
    return TRUE;
}

gboolean pm_arch_decode_before(const PmMemory *code, guint64 address, PmOperation operation,
                               PmInstruction *instruction)
{
    return pm_arch_decode(code, address - INSTRUCTION, instruction) &&
           instruction->operation == operation;
}

guint64 pm_arch_stub_slot(const PmMemory *code, guint64 address)
{
    enum { PAGE = 4096 };
    const guint32 bti_c = 0xd503245f;
    guint32 words[3];
    if (!pm_memory_read(code, address, words, sizeof words))
        return 0;
    int at = words[0] == bti_c;
    /* ADRP x16, page; LDR x17, [x16, offset] */
    if ((words[at] & 0x9f00001f) != 0x90000010 || (words[at + 1] & 0xffc003ff) != 0xf9400211)
        return 0;
    gint64 pages = signed_bits(words[at], 5, 19) * 4 + bits(words[at], 29, 2);
    return ((address + (guint64)at * INSTRUCTION) / PAGE + (guint64)pages) * PAGE +
           8 * (guint64)bits(words[at + 1], 10, 12);
}
