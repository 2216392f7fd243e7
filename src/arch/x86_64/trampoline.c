#include "arch/trampoline.h"

#include "arch/x86_64/registers.h"

static PmTrampolineExit exit_to(const PmKernelRegisters *kernel, const PmSyscall *call)
{
    const guint64 *word = kernel->word;
    return (PmTrampolineExit){0, *call, word[AT(rip)], {word[AT(eflags)]}, word[AT(rsp)]};
}

static void enter(guint64 code, guint64 frame, const PmSyscall *first, PmKernelRegisters *kernel)
{
    static const gsize arguments[] = {AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9)};
    guint64 *word = kernel->word;
    for (gsize i = 0; i < G_N_ELEMENTS(arguments); i++)
        word[arguments[i]] = first->argument[i];
    word[AT(orig_rax)] = (guint64)first->number;
    word[AT(rax)] = (guint64)-ERESTARTNOHAND;
    word[AT(rip)] = word[AT(rcx)] = code + pm_trampoline.after_syscall;
    word[AT(rsp)] = frame + pm_trampoline.popped;
}

/* clang-format off */
static const guint8 instructions[] = {
    0x58,                                   /* step: pop %rax                            */
    0x5f, 0x5e, 0x5a,                       /*       pop %rdi, %rsi, %rdx                */
    0x41, 0x5a, 0x41, 0x58, 0x41, 0x59,     /*       pop %r10, %r8, %r9                  */
    0x0f, 0x05,                             /*       syscall                             */
    0x5f,                                   /*       pop %rdi            (sum_at)        */
    0x59,                                   /*       pop %rcx            (count_at)      */
    0x48, 0x85, 0xc0, 0x7e, 0x06,           /*       test %rax, %rax; jle 1f             */
    0xe3, 0x02, 0x8b, 0x01,                 /*       jrcxz 2f; mov (%rcx), %eax          */
    0x01, 0x07,                             /* 2:    add %eax, (%rdi)                    */
    0x5e, 0x5a,                             /* 1:    pop %rsi, %rdx      (expected)      */
    0x5f,                                   /*       pop %rdi            (exit_at)       */
    0x48, 0x39, 0xf0, 0x74, 0xdf,           /*       cmp %rsi, %rax; je step             */
    0x48, 0x39, 0xd0, 0x74, 0xda,           /*       cmp %rdx, %rax; je step             */
    0x48, 0x89, 0xfc,                       /*       mov %rdi, %rsp                      */
    0x5f,                                   /*       pop %rdi            (result)        */
    0x48, 0x85, 0xff,                       /*       test %rdi, %rdi                     */
    0x48, 0x0f, 0x45, 0xc7,                 /*       cmovne %rdi, %rax                   */
    0x5f,                                   /*       pop %rdi            (the number)    */
    0x5f, 0x5e, 0x5a,                       /*       pop %rdi, %rsi, %rdx                */
    0x41, 0x5a, 0x41, 0x58, 0x41, 0x59,     /*       pop %r10, %r8, %r9                  */
    0x59,                                   /*       pop %rcx            (pc)            */
    0x4c, 0x8b, 0x1c, 0x24, 0x9d,           /*       mov (%rsp), %r11; popf              */
    0x5c,                                   /*       pop %rsp                            */
    0x3e, 0xff, 0xe1,                       /*       notrack jmp *%rcx                   */
    0xcc, 0xcc, 0xcc,                       /*       padding                             */
};
/* clang-format on */

const PmTrampolineAbi pm_trampoline = {
    .code = instructions,
    .size = sizeof instructions,
    .syscall_at = 10,
    .after_syscall = 12,
    .popped = offsetof(PmTrampolineStep, sum_at),
    .exit_to = exit_to,
    .enter = enter,
};
