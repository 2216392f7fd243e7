#include "arch/arch.h"

gboolean pm_arch_is_sigreturn(const PmMemory *code, guint64 address)
{
    guint32 words[2]; /* MOV x8, 139; SVC 0 */
    return pm_memory_read(code, address, words, sizeof words) && words[0] == 0xd2801168 &&
           words[1] == 0xd4000001;
}

gsize pm_arch_ucontext_offset(int number)
{
    enum { MCONTEXT_AT = 176, FAULT_ADDRESS_BYTES = 8 };
    return MCONTEXT_AT + FAULT_ADDRESS_BYTES + (gsize)number * sizeof(guint64);
}

gboolean pm_arch_read_signal_frame(const PmMemory *stack, guint64 sp, PmRegisters *registers)
{
    enum { SIGINFO_BYTES = 128 }; /* before the ucontext_t */
    PmKernelRegisters saved;
    if (!pm_memory_read(stack, sp + SIGINFO_BYTES + pm_arch_ucontext_offset(0), &saved,
                        pm_arch.kernel_register_bytes))
        return FALSE;
    pm_arch_from_kernel(&saved, registers);
    return TRUE;
}
