/* A tracee in a stop: its registers, and the system call that it is leaving. Nothing allocates. */
#pragma once

#include "arch/syscall.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

static inline gboolean pm_arch_transfer_registers(enum __ptrace_request request, int tid,
                                                  const PmKernelRegisters *kernel)
{
    return ptrace(request, tid, NT_PRSTATUS,
                  &(struct iovec){(void *)kernel, pm_arch.kernel_register_bytes}) == 0;
}

/*
 * Reads the registers at a stop other than a system call's, with all that the functions below and
 * pm_arch_thread_pointer need.
 */
gboolean pm_arch_read_stopped(int tid, PmKernelRegisters *kernel);

/* Whether this kernel tells enough for that. It may try it on a child. */
gboolean pm_arch_can_repair(void);

/* Whether the thread is leaving a system call, and if so which, with what result. */
gboolean pm_arch_syscall(const PmKernelRegisters *kernel, PmSyscall *call, long *result);

/* With -ERESTARTNOHAND, the thread makes the call again. */
void pm_arch_set_syscall_result(PmKernelRegisters *kernel, long result);

/* Likewise, for registers that the thread will get at a later stop. */
void pm_arch_restart_anew(PmKernelRegisters *kernel);

/*
 * Whether the thread has been set to make a call again without the kernel's knowledge. A signal
 * handler that runs first would then not end that call.
 */
gboolean pm_arch_is_rewound(const PmKernelRegisters *kernel);

/* Where a goroutine's descriptor would be, if this were Go's code. */
void pm_arch_find_goroutine(const PmKernelRegisters *kernel, const PmMemory *memory,
                            guint64 candidates[2]);
