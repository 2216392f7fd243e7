/* Everything that depends on the processor. One file per architecture implements it. */
#pragma once

#include "proc/memory.h"

enum { PM_MAX_REGISTERS = 32, PM_SYSCALL_ARGUMENTS = 6 };

/* Registers are indexed by their DWARF numbers. */
typedef struct {
    guint64 value[PM_MAX_REGISTERS];
    guint32 known; /* a bit for each value */
    guint64 pc;
} PmRegisters;

typedef enum { PM_LIBC_GLIBC, PM_LIBC_MUSL, PM_LIBC_COUNT } PmLibc;

/* How thread-locals are reached. */
typedef struct {
    /*
     * Variant I: the blocks begin this many bytes after the thread pointer, and the C library's
     * descriptor of the thread ends at it. 0 for variant II, which has them the other way round.
     */
    guint gap;
    int regset; /* for ptrace; 0 if the thread pointer comes with the general registers */
    int vector_at[PM_LIBC_COUNT]; /* from the thread pointer to the address of the DTV */
    guint id_at[PM_LIBC_COUNT];   /* from the descriptor's start to the thread's ID */
    guint old_musl_id_at;         /* before 1.2.2 */
    guint module_relocation, offset_relocation, descriptor_relocation;
} PmTlsAbi;

typedef struct {
    guint16 elf_machine;
    int register_count;
    const char *register_names[PM_MAX_REGISTERS];
    gsize kernel_register_bytes;
    int sp, fp;
    int link; /* holds the return address after a call; -1 where a call pushes it */
    guint32 callee_saved;
    guint red_zone; /* bytes below the stack pointer that a function may use */
    int syscall_arguments[PM_SYSCALL_ARGUMENTS];
    guint64 code_address_mask; /* clears what pointer authentication adds */
    guint address_relocation;  /* puts a symbol's address into the offset table */
    PmTlsAbi tls;
} PmArch;

extern const PmArch pm_arch;

static inline gboolean pm_register_known(const PmRegisters *registers, guint64 number)
{
    return number < PM_MAX_REGISTERS && (registers->known >> number & 1);
}

static inline void pm_register_set(PmRegisters *registers, int number, guint64 value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}

/* The kernel's layout, as in ptrace and in core files. */
typedef struct {
    guint64 word[PM_MAX_REGISTERS + 2];
} PmKernelRegisters;

void pm_arch_from_kernel(const PmKernelRegisters *kernel, PmRegisters *registers);

/* The others, such as the flags, stay as they are. */
void pm_arch_to_kernel(const PmRegisters *registers, PmKernelRegisters *kernel);

/* 0 if it is not among these registers. */
guint64 pm_arch_thread_pointer(const PmKernelRegisters *kernel);

/* Whether the stopped thread is leaving a system call, and if so which, with what result. */
gboolean pm_arch_syscall(const PmKernelRegisters *kernel, long *number, long *result);
void pm_arch_set_syscall_result(PmKernelRegisters *kernel, long result);

/* What one instruction does to the stack and to the flow of control. */
typedef enum {
    PM_OP_OTHER,
    PM_OP_GROW,     /* lowers the stack pointer by `amount`, which may be negative */
    PM_OP_SET_SP,   /* changes it by an amount that the code does not tell */
    PM_OP_CALL,     /* to `target`, or through the pointer at `slot`, or neither is known */
    PM_OP_JUMP,     /* likewise */
    PM_OP_BRANCH,   /* to `target`, or on */
    PM_OP_RETURN,   /* to the address on top of the stack, or in the link register */
    PM_OP_DEAD_END, /* a trap */
} PmOperation;

typedef struct {
    PmOperation operation;
    guint size;
    gint64 amount;
    guint64 target, slot;
    /* It saves or restores the frame pointer, or the link register, at this offset from the lower
     * of the stack pointer's values before and after. */
    gboolean moves_fp, moves_link;
    gint64 fp_offset, link_offset;
    gboolean sets_fp;   /* points the frame pointer at the function's own frame */
    gboolean clears_fp; /* the mark of a thread's first function */
} PmInstruction;

gboolean pm_arch_decode(const PmMemory *code, guint64 address, PmInstruction *instruction);

/* Finds a call or a jump, as `operation` says, that ends just before `address`. */
gboolean pm_arch_decode_before(const PmMemory *code, guint64 address, PmOperation operation,
                               PmInstruction *instruction);

/* If `address` is a stub that jumps through a pointer, returns where that pointer is; else 0. */
guint64 pm_arch_stub_slot(const PmMemory *code, guint64 address);

/* Whether `address` is the code to which signal handlers return. */
gboolean pm_arch_is_sigreturn(const PmMemory *code, guint64 address);

/* Reads the interrupted registers from the signal frame at `sp`. */
gboolean pm_arch_read_signal_frame(const PmMemory *stack, guint64 sp, PmRegisters *registers);
