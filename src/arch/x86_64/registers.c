#include "arch/x86_64/registers.h"

static gsize windows_register_at(gsize number)
{
    static const guint8 first[] = {0, 2, 1, 3, 6, 7, 5, 4};
    return 0x78 + 8 * (number < G_N_ELEMENTS(first) ? first[number] : number);
}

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
    .syscall_result = RAX,
    .code_address_mask = G_MAXUINT64,
    .data_address_mask = G_MAXUINT64,
    .address_relocation = R_X86_64_GLOB_DAT,
    .regsets = {NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE},
    .tls = {.vector_at = {[PM_LIBC_GLIBC] = 8, [PM_LIBC_MUSL] = 8},
            .id_at = {[PM_LIBC_GLIBC] = 720, [PM_LIBC_MUSL] = 48},
            .old_musl_id_at = 56,
            .module_relocation = R_X86_64_DTPMOD64,
            .offset_relocation = R_X86_64_TPOFF64,
            .descriptor_relocation = R_X86_64_TLSDESC},
    .windows = {.machine = 0x8664,
                .flags = 0x100003,
                .flags_at = 0x30,
                .registers = GENERAL + 1,
                .register_at = windows_register_at},
};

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

void pm_arch_set_thread_state(PmKernelRegisters *kernel, guint64 thread_pointer,
                              gboolean in_syscall)
{
    kernel->word[AT(fs_base)] = thread_pointer;
    kernel->word[AT(orig_rax)] = in_syscall ? 0 : G_MAXUINT64;
}

guint64 pm_arch_thread_pointer(const PmKernelRegisters *kernel)
{
    return kernel->word[AT(fs_base)];
}
