/* pm_arch_syscall finds no call here, since the kernel overwrites its first argument. */
#include "capture/trampoline.h"

const PmTrampolineCode pm_trampoline_code = {{0}};

PmTrampolineExit pm_trampoline_exit_to(const PmKernelRegisters *kernel G_GNUC_UNUSED,
                                       const PmSyscall *call G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void pm_trampoline_enter(guint64 code G_GNUC_UNUSED, guint64 frame G_GNUC_UNUSED,
                         const PmSyscall *first G_GNUC_UNUSED,
                         PmKernelRegisters *kernel G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void pm_trampoline_find_goroutine(const PmKernelRegisters *kernel G_GNUC_UNUSED,
                                  const PmMemory *memory G_GNUC_UNUSED,
                                  guint64 candidates[2] G_GNUC_UNUSED)
{
    g_assert_not_reached();
}
