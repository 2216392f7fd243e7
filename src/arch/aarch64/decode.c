#include "arch/arch.h"

#include <elf.h>
#include <string.h>

enum { FP = 29, LR = 30, SP = 31, PC = 32, KERNEL_WORDS = 34, INSTRUCTION = 4 };

const PmArch pm_arch = {
    .elf_machine = EM_AARCH64,
    .register_count = SP + 1,
    .register_names = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
                       "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
                       "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"},
    .kernel_register_bytes = KERNEL_WORDS * sizeof(guint64),
    .sp = SP,
    .fp = FP,
    .link = LR,
    .callee_saved = 0x7ffU << 19, /* x19 to x29 */
    .syscall_arguments = {0, 1, 2, 3, 4, 5},
    .code_address_mask = (G_GUINT64_CONSTANT(1) << 48) - 1,
    .address_relocation = R_AARCH64_GLOB_DAT,
    .tls = {.gap = 16,
            .regset = NT_ARM_TLS,
            .vector_at = {[PM_LIBC_GLIBC] = 0, [PM_LIBC_MUSL] = -8},
            .id_at = {[PM_LIBC_GLIBC] = 208, [PM_LIBC_MUSL] = 32},
            .old_musl_id_at = 56,
            .module_relocation = R_AARCH64_TLS_DTPMOD,
            .offset_relocation = R_AARCH64_TLS_TPREL,
            .descriptor_relocation = R_AARCH64_TLSDESC},
};

void pm_arch_from_kernel(const PmKernelRegisters *kernel, PmRegisters *registers)
{
    *registers = (PmRegisters){.known = G_MAXUINT32, .pc = kernel->word[PC]};
    memcpy(registers->value, kernel->word, sizeof registers->value);
}

void pm_arch_to_kernel(const PmRegisters *registers, PmKernelRegisters *kernel)
{
    memcpy(kernel->word, registers->value, sizeof registers->value);
    kernel->word[PC] = registers->pc;
}

/* It is in a register set of its own. */
guint64 pm_arch_thread_pointer(const PmKernelRegisters *kernel G_GNUC_UNUSED)
{
    return 0;
}

/*
 * Before a tracer sees the stop, this kernel has forgotten the system call and overwritten its
 * first argument with the result. So a call that the stop broke off cannot be restarted.
 */
gboolean pm_arch_syscall(const PmKernelRegisters *kernel, long *number, long *result)
{
    *number = -1;
    *result = (long)kernel->word[0];
    return FALSE;
}

void pm_arch_set_syscall_result(PmKernelRegisters *kernel, long result)
{
    kernel->word[0] = (guint64)result;
}

static guint bits(guint32 word, int low, int count)
{
    return word >> low & ((1U << count) - 1);
}

static gint64 signed_bits(guint32 word, int low, int count)
{
    gint64 sign = G_GINT64_CONSTANT(1) << (count - 1);
    return ((gint64)bits(word, low, count) ^ sign) - sign;
}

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
static PmInstruction transfer(gboolean writes_back, gint64 offset, guint first, guint second)
{
    PmInstruction instruction = {.operation = writes_back ? PM_OP_GROW : PM_OP_OTHER,
                                 .amount = writes_back ? -offset : 0};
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
                               .sets_fp = target == FP && base == SP};
    }
    if (target == SP && ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000))
        return (PmInstruction){.operation = PM_OP_SET_SP}; /* with a register; AND */
    if (base == SP && (word & 0xfe000000) == 0xa8000000)   /* STP, LDP */
        return transfer(bits(word, 23, 1) != 0, 8 * signed_bits(word, 15, 7), target,
                        bits(word, 10, 5));
    if (base == SP &&
        (word & 0xfe800000) == 0x6c800000) /* the same for two doubles, writing back */
        return transfer(TRUE, 8 * signed_bits(word, 15, 7), 0, 0);
    if (base == SP && (word & 0xffa00400) == 0xf8000400) /* STR, LDR, writing back */
        return transfer(TRUE, signed_bits(word, 12, 9), target, 0);
    if (base == SP && (word & 0xff800000) == 0xf9000000) /* STR, LDR */
        return transfer(FALSE, 8 * (gint64)bits(word, 10, 12), target, 0);
    if (word == 0xd280001d || word == 0xaa1f03fd) /* MOV x29, 0 or xzr */
        return (PmInstruction){.clears_fp = TRUE};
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

gboolean pm_arch_is_sigreturn(const PmMemory *code, guint64 address)
{
    guint32 words[2]; /* MOV x8, 139; SVC 0 */
    return pm_memory_read(code, address, words, sizeof words) && words[0] == 0xd2801168 &&
           words[1] == 0xd4000001;
}

gboolean pm_arch_read_signal_frame(const PmMemory *stack, guint64 sp, PmRegisters *registers)
{
    /* A siginfo_t, the ucontext_t up to its mcontext, and the fault address come first. */
    enum { TO_REGISTERS = 128 + 176 + 8 };
    PmKernelRegisters saved;
    if (!pm_memory_read(stack, sp + TO_REGISTERS, &saved, pm_arch.kernel_register_bytes))
        return FALSE;
    pm_arch_from_kernel(&saved, registers);
    return TRUE;
}
