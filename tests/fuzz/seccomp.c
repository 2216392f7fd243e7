/* The input is a seccomp filter. If it is judged harmless, running it must bear that out. */
#include "fuzz.h"

#include "arch/arch.h"
#include "inject/seccomp_filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/syscall.h>

typedef struct {
    guint32 a, x;
} Machine;

static gboolean holds(const struct sock_filter *step, const Machine *machine)
{
    guint32 operand = BPF_SRC(step->code) == BPF_X ? machine->x : step->k;
    guint test = BPF_OP(step->code);
    return test == BPF_JEQ   ? machine->a == operand
           : test == BPF_JGT ? machine->a > operand
           : test == BPF_JGE ? machine->a >= operand
                             : (machine->a & operand) != 0;
}

/* FALSE ends the filter with a result of 0, as the kernel has it for a division by zero. */
static gboolean compute(const struct sock_filter *step, const guint32 words[16], Machine *machine)
{
    switch (step->code) {
    case BPF_LD | BPF_W | BPF_ABS:
        machine->a = words[step->k / 4 % 16];
        return TRUE;
    case BPF_LDX | BPF_IMM:
        machine->x = step->k;
        return TRUE;
    case BPF_ALU | BPF_AND | BPF_K:
        machine->a &= step->k;
        return TRUE;
    case BPF_ALU | BPF_DIV | BPF_X:
        machine->a /= MAX(machine->x, 1);
        return machine->x != 0;
    default: /* anything else may leave anything */
        machine->a += step->k;
        return TRUE;
    }
}

static guint32 run(const struct sock_filter *filter, gsize length, guint32 number, guint32 argument)
{
    guint32 words[16] = {number, pm_arch.elf_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE};
    for (gsize i = 2; i < G_N_ELEMENTS(words); i++)
        words[i] = argument;
    Machine machine = {0};
    for (gsize i = 0; i < length; i++) {
        const struct sock_filter *step = &filter[i];
        if (BPF_CLASS(step->code) == BPF_RET)
            return BPF_RVAL(step->code) == BPF_K ? step->k : machine.a;
        if (BPF_CLASS(step->code) != BPF_JMP && !compute(step, words, &machine))
            break;
        if (BPF_CLASS(step->code) == BPF_JMP)
            i += BPF_OP(step->code) == BPF_JA
                     ? step->k
                     : (guint32)(holds(step, &machine) ? step->jt : step->jf);
    }
    return SECCOMP_RET_KILL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gsize length = size / sizeof(struct sock_filter);
    g_autofree struct sock_filter *filter = g_memdup2(data, size);
    if (!pm_seccomp_is_harmless(filter, length))
        return 0;
    /* The filter's own constants are the values that it tells apart. */
    for (gsize i = 0; i < MIN(length, 32); i++) {
        guint32 number = filter[i].k % 512;
        guint32 action = run(filter, length, number, filter[length - 1 - i].k);
        action &= SECCOMP_RET_ACTION_FULL;
        g_assert_true(action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
                      (action == SECCOMP_RET_ERRNO && number != SYS_rt_sigreturn));
    }
    return 0;
}
