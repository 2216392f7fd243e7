#include "arch/aarch64/registers.h"

gboolean pm_arch_is_sigreturn(const PmMemory *code, guint64 address)
{
    return instruction_at(code, address) == 0xd2801168 && /* MOV x8, 139 */
           instruction_at(code, address + INSTRUCTION) == SVC;
}

gsize pm_arch_ucontext_offset(int number)
{
    return offsetof(SignalFrame, registers) - offsetof(SignalFrame, flags) +
           (gsize)number * sizeof(guint64);
}

gboolean pm_arch_read_signal_frame(const PmMemory *stack, guint64 sp, PmRegisters *registers)
{
    PmKernelRegisters saved = {0};
    if (!pm_memory_read(stack, sp + offsetof(SignalFrame, registers), &saved,
                        pm_arch.kernel_register_bytes))
        return FALSE;
    pm_arch_from_kernel(&saved, registers);
    return TRUE;
}
