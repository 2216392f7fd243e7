#include "arch/stopped_thread.h"

#include "arch/x86_64/registers.h"

gboolean pm_arch_read_stopped(int tid, PmKernelRegisters *kernel)
{
    return pm_arch_transfer_registers(PTRACE_GETREGSET, tid, kernel);
}

gboolean pm_arch_can_repair(void)
{
    return TRUE;
}

gboolean pm_arch_syscall(const PmKernelRegisters *kernel, PmSyscall *call, long *result)
{
    PmRegisters registers;
    pm_arch_from_kernel(kernel, &registers);
    *call = pm_syscall_of((long)kernel->word[AT(orig_rax)], &registers);
    *result = (long)kernel->word[AT(rax)];
    /* `syscall` leaves its return address in rcx. A restart or a signal handler has moved rip. */
    return call->number >= 0 && kernel->word[AT(rcx)] == kernel->word[AT(rip)];
}

void pm_arch_set_syscall_result(PmKernelRegisters *kernel, long result)
{
    kernel->word[AT(rax)] = (guint64)result;
}

void pm_arch_restart_anew(PmKernelRegisters *kernel)
{
    pm_arch_set_syscall_result(kernel, -ERESTARTNOHAND);
}

gboolean pm_arch_is_rewound(const PmKernelRegisters *kernel G_GNUC_UNUSED)
{
    return FALSE;
}

/* Go keeps its `g` in r14, and before 1.17 only below the thread pointer. */
void pm_arch_find_goroutine(const PmKernelRegisters *kernel, const PmMemory *memory,
                            guint64 candidates[2])
{
    candidates[0] = kernel->word[AT(r14)];
    if (!pm_memory_read(memory, kernel->word[AT(fs_base)] - sizeof(guint64), &candidates[1],
                        sizeof(guint64)))
        candidates[1] = 0;
}
