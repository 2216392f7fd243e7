/*
 * A system call keeps every register but x0, so none is free to jump back with, and none to save
 * the flags in. The code leaves the flags alone, and ends in a stub for each place that it returns
 * to, which pops the last two registers and has a direct branch.
 */
#include "arch/trampoline.h"

#include "arch/aarch64/registers.h"
#include "arch/stopped_thread.h"

static PmTrampolineExit exit_to(const PmKernelRegisters *kernel, const PmSyscall *call)
{
    return (PmTrampolineExit){0, *call, kernel->word[AFTER_CALL], .sp = kernel->word[SP]};
}

static gboolean make_stub(guint64 address, PmTrampolineExit *exit, PmTrampolineStub *stub)
{
    enum { REACH = 1 << 25 };
    gint64 distance = (gint64)(exit->pc - (address + 2 * INSTRUCTION)) / INSTRUCTION;
    *stub = (PmTrampolineStub){{
        0xd503249f,                                        /* bti j                */
        0xa8c903e8,                                        /* ldp x8, x0, [sp], 144 */
        0x14000000 | ((guint32)distance & (2 * REACH - 1)) /* b pc                 */
    }};
    exit->stub = address;
    return ABS(distance) < REACH && exit->sp % STACK_ALIGNMENT == 0;
}

/* At the `svc` itself, the kernel might put restart_syscall in place of the call. */
static void enter(guint64 code, guint64 frame, const PmSyscall *first, PmKernelRegisters *kernel)
{
    guint64 *word = kernel->word;
    memcpy(word, first->argument, sizeof first->argument);
    word[NUMBER_REGISTER] = (guint64)first->number;
    word[SP] = frame;
    word[FIRST_ARGUMENT] = first->argument[0];
    word[RESTART_AT] = code + pm_trampoline.syscall_at;
    word[AFTER_CALL] = code + pm_trampoline.after_syscall;
    pm_arch_restart_anew(kernel);
}

/* clang-format off */
static const guint32 instructions[] = {
    0xa94003e8, /* step: ldp x8, x0, [sp]                          */
    0xa9410be1, /*       ldp x1, x2, [sp, 16]                      */
    0xa94213e3, /*       ldp x3, x4, [sp, 32]                      */
    0xf9401be5, /*       ldr x5, [sp, 48]                          */
    0xd4000001, /*       svc 0                                     */
    0xa9438be1, /*       ldp x1, x2, [sp, 56]   (sum_at, count_at) */
    0xb40000e0, /*       cbz x0, 1f                                */
    0xb7f800c0, /*       tbnz x0, 63, 1f                           */
    0xb4000042, /*       cbz x2, 2f                                */
    0xb9400040, /*       ldr w0, [x2]                              */
    0xb9400023, /* 2:    ldr w3, [x1]                              */
    0x0b000063, /*       add w3, w3, w0                            */
    0xb9000023, /*       str w3, [x1]                              */
    0xa9448be1, /* 1:    ldp x1, x2, [sp, 72]   (expected)         */
    0xf9402fe3, /*       ldr x3, [sp, 88]       (exit_at)          */
    0x910183ff, /*       add sp, sp, 96                            */
    0xca000021, /*       eor x1, x1, x0                            */
    0xb4fffde1, /*       cbz x1, step                              */
    0xca000042, /*       eor x2, x2, x0                            */
    0xb4fffda2, /*       cbz x2, step                              */
    0x9100007f, /*       mov sp, x3                                */
    0xa94013e1, /*       ldp x1, x4, [sp]       (result, number)   */
    0xb4000041, /*       cbz x1, 3f                                */
    0xaa0103e0, /*       mov x0, x1                                */
    0xf9402be8, /* 3:    ldr x8, [sp, 80]       (sp)               */
    0xa9b70104, /*       stp x4, x0, [x8, -144]! (past red_zone)   */
    0xa9418be1, /*       ldp x1, x2, [sp, 24]                      */
    0xa94293e3, /*       ldp x3, x4, [sp, 40]                      */
    0xf9401fe5, /*       ldr x5, [sp, 56]                          */
    0xf94027e0, /*       ldr x0, [sp, 72]       (stub)             */
    0x9100011f, /*       mov sp, x8                                */
    0xd61f0000, /*       br x0                                     */
};
/* clang-format on */

const PmTrampolineAbi pm_trampoline = {
    .code = instructions,
    .size = sizeof instructions,
    .syscall_at = 3 * INSTRUCTION,
    .after_syscall = 5 * INSTRUCTION,
    .exit_to = exit_to,
    .make_stub = make_stub,
    .enter = enter,
};
