#include "arch/aarch64/registers.h"

static gsize windows_register_at(gsize number)
{
    return 8 + 8 * number;
}

const PmArch pm_arch = {
    .elf_machine = EM_AARCH64,
    .register_count = SP + 1,
    .register_names = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
                       "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
                       "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"},
    .kernel_register_bytes = THREAD_POINTER * sizeof(guint64),
    .sp = SP,
    .fp = FP,
    .link = LR,
    .callee_saved = 0x7ffU << 19, /* x19 to x29 */
    .red_zone =
        128, /* none by the ABI, but Go uses some, and V8's epilogues leave their frame there */
    .syscall_arguments = {0, 1, 2, 3, 4, 5},
    .syscall_result = 0,
    .restarts_before_stop = TRUE,
    .code_address_mask = (G_GUINT64_CONSTANT(1) << 48) - 1,
    .data_address_mask = G_MAXUINT64 >> 8,
    .kept_vector_words = 0x55550000, /* d8 to d15 */
    .address_relocation = R_AARCH64_GLOB_DAT,
    .regsets = {NT_PRSTATUS, NT_PRFPREG, NT_ARM_TLS, NT_ARM_SVE, NT_ARM_PAC_MASK},
    .tls = {.gap = 16,
            .regset = NT_ARM_TLS,
            .vector_at = {[PM_LIBC_GLIBC] = 0, [PM_LIBC_MUSL] = -8},
            .id_at = {[PM_LIBC_GLIBC] = 208, [PM_LIBC_MUSL] = 32},
            .old_musl_id_at = 56,
            .module_relocation = R_AARCH64_TLS_DTPMOD,
            .offset_relocation = R_AARCH64_TLS_TPREL,
            .descriptor_relocation = R_AARCH64_TLSDESC},
    .windows = {.machine = 0xaa64,
                .flags = 0x400003,
                .registers = PC + 1,
                .register_at = windows_register_at},
};

/* A thread in a wait gets the pc and the arguments that /proc shows for a sleeper. */
void pm_arch_from_kernel(const PmKernelRegisters *kernel, PmRegisters *registers)
{
    *registers = (PmRegisters){.known = G_MAXUINT32, .pc = kernel->word[PC]};
    memcpy(registers->value, kernel->word, sizeof registers->value);
    if (kernel->word[AFTER_CALL] != 0 && (long)kernel->word[RESULT] < 0) {
        registers->pc = kernel->word[AFTER_CALL];
        registers->value[0] = kernel->word[FIRST_ARGUMENT];
    }
}

void pm_arch_to_kernel(const PmRegisters *registers, PmKernelRegisters *kernel)
{
    memcpy(kernel->word, registers->value, sizeof registers->value);
    kernel->word[PC] = registers->pc;
}

void pm_arch_set_thread_state(PmKernelRegisters *kernel G_GNUC_UNUSED,
                              guint64 thread_pointer G_GNUC_UNUSED,
                              gboolean in_syscall G_GNUC_UNUSED)
{
}

guint64 pm_arch_thread_pointer(const PmKernelRegisters *kernel)
{
    return kernel->word[THREAD_POINTER];
}

/* GDB wants one size of NT_ARM_TLS, and of a sleeper only the thread pointer is known. */
GBytes *pm_arch_regset_to_note(guint type, const guint8 *bytes, gsize size)
{
    return g_bytes_new(bytes, type == NT_ARM_TLS ? MIN(size, sizeof(guint64)) : size);
}
