/*
 * What depends on the processor. To port pmprof, make a folder beside x86_64 with:
 *
 *   registers.c        pm_arch, and the kernel's and Windows' layouts of the registers
 *   signal_frame.c     the registers in a signal frame, and the code that handlers return to
 *   decode.c           instructions, to unwind without call frame information
 *   stopped_thread.c   the system call that a stop has interrupted
 *   trampoline.c       code that finishes such a call
 *   sigreturn_chain.c  calls in the target
 *   go_layout.c        where Go keeps the running goroutine
 *   hotspot_frames.c   the frames of Java's interpreter
 *   dotnet_frames.c    the frames that .NET leaves when it recompiles a loop
 *   v8_abi.c           the registers that V8's code uses
 *
 * Then name the processor in configure.ac, sources.am, call_frame.h, pm_arch_name and
 * debian/control, and give it a machine in scripts/check-vm.
 */
#pragma once

#include "proc/memory.h"

#include <elf.h>

enum { PM_MAX_REGISTERS = 32, PM_SYSCALL_ARGUMENTS = 6, PM_MAX_REGSETS = 6 };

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

/* Windows' CONTEXT record, which libraries that were ported from there use on Linux too. */
typedef struct {
    guint32 machine; /* IMAGE_FILE_MACHINE_... */
    guint32 flags;   /* CONTEXT_CONTROL | CONTEXT_INTEGER */
    gsize flags_at;
    gsize registers; /* the general ones by their DWARF numbers, and then the pc */
    gsize (*register_at)(gsize number);
} PmWindowsContext;

typedef struct {
    guint16 elf_machine;
    int register_count;
    const char *register_names[PM_MAX_REGISTERS];
    gsize kernel_register_bytes;
    int sp, fp;
    int link; /* holds the return address after a call; -1 where a call pushes it */
    guint32 callee_saved;
    guint red_zone; /* bytes below the stack pointer that a function may use */
    int syscall_arguments[PM_SYSCALL_ARGUMENTS], syscall_result;
    /* The kernel decides on a call's restart before a tracer sees the stop, and not after it. */
    gboolean restarts_before_stop;
    guint64 code_address_mask;     /* clears what pointer authentication adds */
    guint64 data_address_mask;     /* clears the tag that the processor ignores in a pointer */
    guint64 kept_vector_words;     /* a bit for each word of NT_PRFPREG that a call keeps */
    guint address_relocation;      /* puts a symbol's address into the offset table */
    guint regsets[PM_MAX_REGSETS]; /* a thread's notes in a core: NT_PRSTATUS first, and 0 last */
    PmTlsAbi tls;
    PmWindowsContext windows;
} PmArch;

extern const PmArch pm_arch;

static inline const char *pm_arch_name(guint16 elf_machine)
{
    return elf_machine == EM_X86_64    ? "x86-64"
           : elf_machine == EM_AARCH64 ? "AArch64"
                                       : "another architecture";
}

static inline gboolean pm_register_known(const PmRegisters *registers, guint64 number)
{
    return number < PM_MAX_REGISTERS && (registers->known >> number & 1);
}

static inline guint64 pm_register_or_0(const PmRegisters *registers, int number)
{
    return pm_register_known(registers, (guint)number) ? registers->value[number] : 0;
}

static inline void pm_register_set(PmRegisters *registers, int number, guint64 value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}

/* The kernel's layout, as in ptrace and in core files, and room for pm_arch_read_stopped. */
typedef struct {
    guint64 word[PM_MAX_REGISTERS + 8];
} PmKernelRegisters;

void pm_arch_from_kernel(const PmKernelRegisters *kernel, PmRegisters *registers);

/* The others, such as the flags, stay as they are. */
void pm_arch_to_kernel(const PmRegisters *registers, PmKernelRegisters *kernel);

/* Adds what the kernel keeps beside the general registers, if this processor has words for it. */
void pm_arch_set_thread_state(PmKernelRegisters *kernel, guint64 thread_pointer,
                              gboolean in_syscall);

/* 0 if it is not among these registers. */
guint64 pm_arch_thread_pointer(const PmKernelRegisters *kernel);

enum { PM_MAX_REGSET_BYTES = 16 << 10 };

/* Turns what PTRACE_GETREGSET gave into the content of a core's note. */
GBytes *pm_arch_regset_to_note(guint type, const guint8 *bytes, gsize size);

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
    gboolean is_store;     /* that move is a save, with no change of the stack pointer to show it */
    gboolean sets_fp;      /* points the frame pointer `amount` above the stack pointer */
    gboolean clears_fp;    /* the mark of a thread's first function */
    gboolean ends_thread;  /* another such mark: it makes the next system call an exit */
    gboolean leaves_frame; /* restores both pointers from the frame pointer, as x86's leave does */
} PmInstruction;

gboolean pm_arch_decode(const PmMemory *code, guint64 address, PmInstruction *instruction);

/* Finds a call, a jump or a return, as `operation` says, that ends just before `address`. */
gboolean pm_arch_decode_before(const PmMemory *code, guint64 address, PmOperation operation,
                               PmInstruction *instruction);

/* If `address` is a stub that jumps through a pointer, returns where that pointer is; else 0. */
guint64 pm_arch_stub_slot(const PmMemory *code, guint64 address);

/* Whether `address` is the code to which signal handlers return. */
gboolean pm_arch_is_sigreturn(const PmMemory *code, guint64 address);

/* The offset of a general register in a ucontext_t. */
gsize pm_arch_ucontext_offset(int number);

/* Reads the interrupted registers from the signal frame at `sp`. */
gboolean pm_arch_read_signal_frame(const PmMemory *stack, guint64 sp, PmRegisters *registers);
