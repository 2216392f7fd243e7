#include "arch/arch.h"

#include <elf.h>
#include <string.h>
#include <sys/ucontext.h>
#include <sys/user.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, GENERAL };

const PmArch pm_arch = {
    .elf_machine = EM_X86_64,
    .register_count = GENERAL + 1, /* the return address has a column of its own */
    .register_names = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10",
                       "r11", "r12", "r13", "r14", "r15"},
    .kernel_register_bytes = sizeof(struct user_regs_struct),
    .sp = RSP,
    .fp = RBP,
    .link = -1,
    .callee_saved = 1U << RBX | 1U << RBP | 0xfU << R12,
    .red_zone = 128,
    .syscall_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .code_address_mask = G_MAXUINT64,
    .address_relocation = R_X86_64_GLOB_DAT,
    .tls = {.vector_at = {[PM_LIBC_GLIBC] = 8, [PM_LIBC_MUSL] = 8},
            .id_at = {[PM_LIBC_GLIBC] = 720, [PM_LIBC_MUSL] = 48},
            .old_musl_id_at = 56,
            .module_relocation = R_X86_64_DTPMOD64,
            .offset_relocation = R_X86_64_TPOFF64,
            .descriptor_relocation = R_X86_64_TLSDESC},
};

#define AT(name) (offsetof(struct user_regs_struct, name) / sizeof(guint64))
static const gsize kernel_order[GENERAL] = {
    AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi), AT(rbp), AT(rsp),
    AT(r8),  AT(r9),  AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
};

void pm_arch_from_kernel(const PmKernelRegisters *kernel, PmRegisters *registers)
{
    *registers = (PmRegisters){.known = (1U << GENERAL) - 1, .pc = kernel->word[AT(rip)]};
    for (int i = 0; i < GENERAL; i++)
        registers->value[i] = kernel->word[kernel_order[i]];
}

void pm_arch_to_kernel(const PmRegisters *registers, PmKernelRegisters *kernel)
{
    enum { USER_CODE_64 = 0x33 };
    kernel->word[AT(rip)] = registers->pc;
    kernel->word[AT(cs)] = USER_CODE_64;
    for (int i = 0; i < GENERAL; i++)
        kernel->word[kernel_order[i]] = registers->value[i];
}

guint64 pm_arch_thread_pointer(const PmKernelRegisters *kernel)
{
    return kernel->word[AT(fs_base)];
}

gboolean pm_arch_syscall(const PmKernelRegisters *kernel, long *number, long *result)
{
    *number = (long)kernel->word[AT(orig_rax)];
    *result = (long)kernel->word[AT(rax)];
    /* `syscall` leaves its return address in rcx. A restart or a signal handler has moved rip. */
    return *number >= 0 && kernel->word[AT(rcx)] == kernel->word[AT(rip)];
}

void pm_arch_set_syscall_result(PmKernelRegisters *kernel, long result)
{
    kernel->word[AT(rax)] = (guint64)result;
}

/*
 * Instruction lengths. What follows each opcode, a letter for each:
 *   .  nothing        m  ModRM          b  8 bits        z  16 or 32 bits     w  16 bits
 *   B  ModRM, 8 bits  Z  ModRM, z       v  z or 64 bits  o  a 64-bit address  e  24 bits
 *   t  ModRM, and for TEST 8 bits       T  likewise, z   p  a prefix          x  invalid
 */
static const char one_byte_operands[] = "mmmmbzxxmmmmbzxx"
                                        "mmmmbzxxmmmmbzxx"
                                        "mmmmbzpxmmmmbzpx"
                                        "mmmmbzpxmmmmbzpx"
                                        "pppppppppppppppp"
                                        "................"
                                        "xxxmppppzZbB...."
                                        "bbbbbbbbbbbbbbbb"
                                        "BZxBmmmmmmmmmmmm"
                                        "..........x....."
                                        "oooo....bz......"
                                        "bbbbbbbbvvvvvvvv"
                                        "BBw.xxBZe.w..bx."
                                        "mmmmxxx.mmmmmmmm"
                                        "bbbbbbbbzzxb...."
                                        "p.pp..tT......mm";

static const char two_byte_operands[] = "mmmmx.....x.xm.B"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmxxxxmmmmmmmm"
                                        "......x.xxxxxxxx"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "BBBBmmm.mmxxmmmm"
                                        "zzzzzzzzzzzzzzzz"
                                        "mmmmmmmmmmmmmmmm"
                                        "...mBmxx...mBmmm"
                                        "mmmmmmmmmmBmmmmm"
                                        "mmBmBBBm........"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmm";

enum { MAX_INSTRUCTION = 15, REX_W = 8, REX_R = 4, REX_B = 1, CODE_RSP = 4, CODE_RBP = 5 };

typedef struct {
    guint8 bytes[3 * MAX_INSTRUCTION]; /* room to decode past the end of junk */
    guint size;
    guint rex;
    gboolean narrow; /* the operand-size prefix */
    guint map;       /* 0 for one-byte opcodes, 1 after 0F, 2 after 0F 38, 3 after 0F 3A */
    guint opcode;
    guint mod, reg, rm, sib;
    gint64 displacement, immediate;
} Encoding;

static gint64 take(Encoding *code, guint size)
{
    guint64 bits = 0;
    memcpy(&bits, code->bytes + code->size, size);
    code->size += size;
    guint unused = 64 - 8 * size;
    return size == 0 ? 0 : (gint64)(bits << unused) >> unused;
}

static guint take_byte(Encoding *code)
{
    return code->bytes[code->size++];
}

/* Returns the opcode's letter. */
static char take_opcode(Encoding *code)
{
    guint byte = take_byte(code);
    for (; one_byte_operands[byte] == 'p' && code->size < MAX_INSTRUCTION; byte = take_byte(code)) {
        code->narrow |= byte == 0x66;
        code->rex = (byte & 0xf0) == 0x40 ? byte : 0;
    }
    if (byte == 0x0f) {
        byte = take_byte(code);
        code->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        byte = code->map > 1 ? take_byte(code) : byte;
    } else if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) { /* VEX and EVEX */
        code->map = byte == 0xc5 ? 1 : code->bytes[code->size] & 7;
        code->size += byte == 0xc5 ? 1 : byte == 0xc4 ? 2 : 3;
        byte = take_byte(code);
    }
    code->opcode = byte;
    if (code->map > 1)
        return code->map == 3 ? 'B' : 'm';
    return (code->map == 0 ? one_byte_operands : two_byte_operands)[byte];
}

static void take_modrm(Encoding *code)
{
    guint byte = take_byte(code), base = byte & 7;
    code->mod = byte >> 6;
    code->reg = (byte >> 3 & 7) | (code->rex & REX_R ? 8 : 0);
    code->rm = base | (code->rex & REX_B ? 8 : 0);
    if (code->mod != 3 && base == CODE_RSP) {
        code->sib = take_byte(code);
        base = code->sib & 7;
    }
    gboolean wide = code->mod == 2 || (code->mod == 0 && base == CODE_RBP);
    code->displacement = take(code, wide ? 4 : code->mod == 1);
}

static guint immediate_size(const Encoding *code, char letter)
{
    guint z = code->narrow && !(code->rex & REX_W) ? 2 : 4;
    gboolean is_test = (code->reg & 7) < 2;
    switch (letter) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return z;
    case 'v':
        return code->rex & REX_W ? 8 : z;
    case 'o':
        return 8;
    case 't':
        return is_test ? 1 : 0;
    case 'T':
        return is_test ? z : 0;
    default:
        return 0;
    }
}

static PmInstruction grow(gint64 amount, gboolean moves_fp)
{
    return (PmInstruction){.operation = PM_OP_GROW, .amount = amount, .moves_fp = moves_fp};
}

static PmInstruction plain(PmOperation operation)
{
    return (PmInstruction){.operation = operation};
}

/* The instructions with a ModRM byte that compilers use on rsp and rbp. */
static PmInstruction classify_arithmetic(const Encoding *code)
{
    enum { ADD = 0, SUB = 5, CMP = 7, SIB_RSP_ALONE = 0x24 };
    gboolean rm_is_rsp = code->mod == 3 && code->rm == CODE_RSP;
    gboolean on_stack = code->mod != 3 && code->rm == CODE_RSP && code->sib == SIB_RSP_ALONE;
    guint opcode = code->opcode;
    if ((opcode == 0x81 || opcode == 0x83) && rm_is_rsp && code->reg != CMP)
        return code->reg == ADD   ? grow(-code->immediate, FALSE)
               : code->reg == SUB ? grow(code->immediate, FALSE)
                                  : plain(PM_OP_SET_SP);
    if (opcode == 0x8d && code->reg == CODE_RSP)
        return on_stack ? grow(-code->displacement, FALSE) : plain(PM_OP_SET_SP);
    if (((opcode == 0x01 || opcode == 0x29 || opcode == 0x89) && rm_is_rsp) ||
        ((opcode == 0x03 || opcode == 0x2b || opcode == 0x8b) && code->reg == CODE_RSP))
        return plain(PM_OP_SET_SP);
    gboolean rm_is_rbp = code->mod == 3 && code->rm == CODE_RBP;
    return (PmInstruction){
        .sets_fp = (opcode == 0x89 && rm_is_rbp && code->reg == CODE_RSP) ||
                   (opcode == 0x8b && rm_is_rsp && code->reg == CODE_RBP),
        .clears_fp = (opcode == 0x31 || opcode == 0x33) && rm_is_rbp && code->reg == CODE_RBP,
    };
}

static PmInstruction classify_indirect(const Encoding *code, guint64 next)
{
    enum { CALL = 2, JUMP = 4, PUSH = 6 };
    guint kind = code->reg & 7;
    if (kind != CALL && kind != JUMP)
        return kind == PUSH ? grow(8, FALSE) : plain(PM_OP_OTHER);
    gboolean pc_relative = code->mod == 0 && (code->rm & 7) == CODE_RBP;
    return (PmInstruction){.operation = kind == CALL ? PM_OP_CALL : PM_OP_JUMP,
                           .slot = pc_relative ? next + (guint64)code->displacement : 0};
}

static PmInstruction classify(const Encoding *code, guint64 next)
{
    guint64 target = next + (guint64)code->immediate;
    gboolean names_rbp = (code->opcode & 7) == CODE_RBP && !(code->rex & REX_B);
    switch (code->map << 8 | code->opcode) {
    case 0x50 ... 0x57:
        return grow(8, names_rbp);
    case 0x58 ... 0x5f:
        return grow(-8, names_rbp);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return grow(8, FALSE);
    case 0x8f:
    case 0x9d:
        return grow(-8, FALSE);
    case 0xc8:
    case 0xc9:
        return plain(PM_OP_SET_SP);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return (PmInstruction){.operation = PM_OP_BRANCH, .target = target};
    case 0xe8:
        return (PmInstruction){.operation = PM_OP_CALL, .target = target};
    case 0xe9:
    case 0xeb:
        return (PmInstruction){.operation = PM_OP_JUMP, .target = target};
    case 0xc2:
    case 0xc3:
        return plain(PM_OP_RETURN);
    case 0xcc:
    case 0xf4:
    case 0x10b:
        return plain(PM_OP_DEAD_END);
    case 0xff:
        return classify_indirect(code, next);
    default:
        return code->map == 0 ? classify_arithmetic(code) : plain(PM_OP_OTHER);
    }
}

gboolean pm_arch_decode(const PmMemory *code, guint64 address, PmInstruction *instruction)
{
    Encoding encoding = {0};
    gsize available = code->read(code, address, encoding.bytes, MAX_INSTRUCTION);
    char letter = take_opcode(&encoding);
    if (strchr("mBZtT", letter))
        take_modrm(&encoding);
    encoding.immediate = take(&encoding, immediate_size(&encoding, letter));
    *instruction = classify(&encoding, address + encoding.size);
    instruction->size = encoding.size;
    return letter != 'x' && letter != 'p' && encoding.size <= available;
}

gboolean pm_arch_decode_before(const PmMemory *code, guint64 address, PmOperation operation,
                               PmInstruction *instruction)
{
    /* Lengths vary, so try each, those that name a destination first. */
    static const guint sizes[] = {5, 6, 2, 3, 4, 7};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (pm_arch_decode(code, address - sizes[i], instruction) &&
            instruction->size == sizes[i] && instruction->operation == operation)
            return TRUE;
    return FALSE;
}

guint64 pm_arch_stub_slot(const PmMemory *code, guint64 address)
{
    static const guint8 endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    guint8 first[sizeof endbr64];
    if (pm_memory_read(code, address, first, sizeof first) &&
        memcmp(first, endbr64, sizeof first) == 0)
        address += sizeof endbr64;
    PmInstruction jump;
    return pm_arch_decode(code, address, &jump) && jump.operation == PM_OP_JUMP ? jump.slot : 0;
}

gboolean pm_arch_is_sigreturn(const PmMemory *code, guint64 address)
{
    /* mov $15, %rax or %eax; syscall */
    static const guint8 wide[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    static const guint8 narrow[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};
    guint8 bytes[sizeof wide];
    return pm_memory_read(code, address, bytes, sizeof bytes) &&
           (memcmp(bytes, wide, sizeof wide) == 0 || memcmp(bytes, narrow, sizeof narrow) == 0);
}

gboolean pm_arch_read_signal_frame(const PmMemory *stack, guint64 sp, PmRegisters *registers)
{
    static const int order[GENERAL] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    gregset_t saved;
    if (!pm_memory_read(stack, sp + offsetof(ucontext_t, uc_mcontext.gregs), saved, sizeof saved))
        return FALSE;
    *registers = (PmRegisters){.pc = (guint64)saved[REG_RIP]};
    for (int i = 0; i < GENERAL; i++)
        pm_register_set(registers, i, (guint64)saved[order[i]]);
    return TRUE;
}
