/* The numbers and places of AArch64's registers, and the layout of a signal frame. */
#pragma once

#include "arch/arch.h"

enum { NUMBER_REGISTER = 8, GO_G = 28, FP, LR, SP, INSTRUCTION = 4 };

enum { STACK_ALIGNMENT = 16 };

#define SVC 0xd4000001
#define RET 0xd65f03c0

/* Indexes into PmKernelRegisters. The kernel's own words end before THREAD_POINTER. */
enum {
    PC = SP + 1,
    PSTATE,
    THREAD_POINTER,
    AFTER_CALL, /* the address after the `svc` that the thread is leaving; else 0, and all below */
    FIRST_ARGUMENT,
    RESULT,
    RESTART_AT,
    KERNEL_RESTARTS, /* whether it was the kernel that set the pc back to RESTART_AT */
    WORDS
};

G_STATIC_ASSERT(WORDS * sizeof(guint64) <= sizeof(PmKernelRegisters));

/* The kernel's rt_sigframe. */
typedef struct {
    guint8 info[128];
    guint64 flags, link;
    struct {
        guint64 base, flags, size;
    } alternate_stack;
    guint64 mask, unused[16];
    guint64 fault_address, registers[PSTATE + 1];
    _Alignas(16) guint8 records[4096];
} SignalFrame;

G_STATIC_ASSERT(sizeof(SignalFrame) == 4688);

static inline guint bits(guint32 word, int low, int count)
{
    return word >> low & ((1U << count) - 1);
}

static inline gint64 signed_bits(guint32 word, int low, int count)
{
    gint64 sign = G_GINT64_CONSTANT(1) << (count - 1);
    return ((gint64)bits(word, low, count) ^ sign) - sign;
}

/* 0, which is no instruction, if it cannot be read. */
static inline guint32 instruction_at(const PmMemory *code, guint64 address)
{
    guint32 word;
    return pm_memory_read(code, address, &word, sizeof word) ? word : 0;
}
