#include "arch/x86_64/registers.h"

#include <sys/ucontext.h>

gboolean pm_arch_is_sigreturn(const PmMemory *code, guint64 address)
{
    /* mov $15, %rax or %eax; syscall */
    static const guint8 wide[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    static const guint8 narrow[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};
    guint8 bytes[sizeof wide];
    return pm_memory_read(code, address, bytes, sizeof bytes) &&
           (memcmp(bytes, wide, sizeof wide) == 0 || memcmp(bytes, narrow, sizeof narrow) == 0);
}

static const int in_gregs[GENERAL] = {
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

gsize pm_arch_ucontext_offset(int number)
{
    return offsetof(ucontext_t, uc_mcontext.gregs) + (gsize)in_gregs[number] * sizeof(greg_t);
}

gboolean pm_arch_read_signal_frame(const PmMemory *stack, guint64 sp, PmRegisters *registers)
{
    gregset_t saved;
    if (!pm_memory_read(stack, sp + offsetof(ucontext_t, uc_mcontext.gregs), saved, sizeof saved))
        return FALSE;
    *registers = (PmRegisters){.pc = (guint64)saved[REG_RIP]};
    for (int i = 0; i < GENERAL; i++)
        pm_register_set(registers, i, (guint64)saved[in_gregs[i]]);
    return TRUE;
}
