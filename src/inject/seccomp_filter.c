/*
 * The filter is run once for each system call's number, with the arguments unknown. Where a jump
 * depends on something unknown, both branches are taken. Jumps only go forward, so one pass will
 * do.
 */
#include "inject/seccomp_filter.h"

#include "arch/arch.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum { SYSCALL_NUMBERS = 512 };

/* The accumulator on arrival at an instruction. */
typedef struct {
    enum { UNREACHED, KNOWN, UNKNOWN } state;
    guint32 value;
} Value;

static void merge_into(Value *at, Value value)
{
    if (at->state == UNREACHED)
        *at = value;
    else if (value.state != KNOWN || value.value != at->value)
        at->state = UNKNOWN;
}

static gboolean action_is_harmless(const struct sock_filter *step, guint32 number)
{
    guint32 action = step->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(step->code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
            (action == SECCOMP_RET_ERRNO && number != SYS_rt_sigreturn));
}

static Value value_after(const struct sock_filter *step, Value before, guint32 number)
{
    gboolean loads = step->code == (BPF_LD | BPF_W | BPF_ABS);
    if (loads && step->k == offsetof(struct seccomp_data, nr))
        return (Value){KNOWN, number};
    if (loads && step->k == offsetof(struct seccomp_data, arch))
        return (Value){KNOWN, pm_arch.elf_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE};
    if (step->code == (BPF_ALU | BPF_AND | BPF_K))
        return (Value){before.state, before.value & step->k};
    return (Value){UNKNOWN};
}

static gboolean may_branch(const struct sock_filter *step, Value value, gboolean taken)
{
    if (value.state != KNOWN || BPF_SRC(step->code) != BPF_K)
        return TRUE;
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return (value.value == step->k) == taken;
    case BPF_JGT:
        return (value.value > step->k) == taken;
    case BPF_JGE:
        return (value.value >= step->k) == taken;
    default:
        return ((value.value & step->k) != 0) == taken;
    }
}

static gboolean is_harmless_for(const struct sock_filter *filter, gsize length, guint32 number)
{
    Value at[BPF_MAXINSNS + 1]; /* the last stands for anywhere past the end */
    memset(at, 0, (length + 1) * sizeof *at);
    at[0].state = UNKNOWN;
    for (gsize i = 0; i < length; i++) {
        const struct sock_filter *step = &filter[i];
        if (at[i].state == UNREACHED)
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (!action_is_harmless(step, number))
                return FALSE;
        } else if (step->code == (BPF_ALU | BPF_DIV | BPF_X)) {
            return FALSE; /* a division by zero kills */
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            merge_into(&at[i + 1], value_after(step, at[i], number));
        } else if (BPF_OP(step->code) == BPF_JA) {
            merge_into(&at[MIN(i + 1 + step->k, length)], at[i]);
        } else {
            if (may_branch(step, at[i], TRUE))
                merge_into(&at[MIN(i + 1 + step->jt, length)], at[i]);
            if (may_branch(step, at[i], FALSE))
                merge_into(&at[MIN(i + 1 + step->jf, length)], at[i]);
        }
    }
    return at[length].state == UNREACHED;
}

gboolean pm_seccomp_is_harmless(const struct sock_filter *filter, gsize length)
{
    for (guint32 number = 0; number < SYSCALL_NUMBERS; number++)
        if (length > BPF_MAXINSNS || !is_harmless_for(filter, length, number))
            return FALSE;
    return TRUE;
}

PmFilters pm_seccomp_judge(int tid)
{
    struct sock_filter filter[BPF_MAXINSNS];
    for (long index = 0;; index++) {
        long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, filter);
        if (length < 0)
            return errno == ENOENT && index > 0 ? PM_FILTERS_HARMLESS : PM_FILTERS_UNREADABLE;
        if (!pm_seccomp_is_harmless(filter, (gsize)length))
            return PM_FILTERS_HARMFUL;
    }
}
