/* What depends on the processor. */
#pragma once

#include <glib.h>
#include <linux/audit.h>
#include <ucontext.h>

/* Offsets are those of Windows' CONTEXT, which the library uses on Linux too. */
#ifdef __x86_64__

#define PM_MACHINE_AUDIT AUDIT_ARCH_X86_64
#define PM_MACHINE_ARGUMENT(context, n)                                                            \
    ((context)->uc_mcontext.gregs[(int[]){REG_RDI, REG_RSI, REG_RDX}[n]])
#define PM_MACHINE_RESULT(context) ((context)->uc_mcontext.gregs[REG_RAX])

enum {
    PM_MACHINE_TYPE = 0x8664,
    PM_MACHINE_REGISTERS = 17,
    PM_MACHINE_FLAGS_OFFSET = 0x30,
    PM_MACHINE_FLAGS = 0x100003, /* control and integer registers */
};

static inline gsize pm_dotnet_machine_register_offset(gsize dwarf_number)
{
    static const guint8 first[] = {0, 2, 1, 3, 6, 7, 5, 4};
    return 0x78 + 8 * (dwarf_number < G_N_ELEMENTS(first) ? first[dwarf_number] : dwarf_number);
}

#else

#define PM_MACHINE_AUDIT AUDIT_ARCH_AARCH64
#define PM_MACHINE_ARGUMENT(context, n) ((context)->uc_mcontext.regs[n])
#define PM_MACHINE_RESULT(context) ((context)->uc_mcontext.regs[0])

enum {
    PM_MACHINE_TYPE = 0xaa64,
    PM_MACHINE_REGISTERS = 33,
    PM_MACHINE_FLAGS_OFFSET = 0,
    PM_MACHINE_FLAGS = 0x400003,
};

static inline gsize pm_dotnet_machine_register_offset(gsize dwarf_number)
{
    return 8 + 8 * dwarf_number;
}

#endif
