#include "inject/seccomp_filter.h"

#include "arch/arch.h"
#include "units.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define IS_HARMLESS(...)                                                                           \
    pm_seccomp_is_harmless((struct sock_filter[]){__VA_ARGS__},                                    \
                           sizeof((struct sock_filter[]){__VA_ARGS__}) /                           \
                               sizeof(struct sock_filter))

TEST(seccomp_may_kill_only_calls_of_another_abi)
{
    guint32 native = pm_arch.elf_machine == EM_X86_64 ? AUDIT_ARCH_X86_64 : AUDIT_ARCH_AARCH64;
    assert_true(IS_HARMLESS(LOAD(arch), IF(BPF_JEQ, native), RETURN(ALLOW), RETURN(KILL)));
    assert_false(IS_HARMLESS(LOAD(arch), IF(BPF_JEQ, native), RETURN(KILL), RETURN(ALLOW)));
    assert_true(IS_HARMLESS(LOAD(nr), IF(BPF_JGE, 0x40000000), RETURN(KILL), RETURN(LOG)));
    assert_true(IS_HARMLESS(LOAD(nr), IF(BPF_JSET, 0x40000000), RETURN(KILL), RETURN(ALLOW)));
    assert_false(IS_HARMLESS(LOAD(nr), IF(BPF_JGT, 400), RETURN(KILL_PROCESS), RETURN(ALLOW)));
}

TEST(seccomp_errors_are_harmless_unless_they_bar_the_way_back)
{
    assert_true(IS_HARMLESS(LOAD(nr), IF(BPF_JEQ, SYS_rt_sigreturn), RETURN(ALLOW), RETURN(ERRNO)));
    assert_false(
        IS_HARMLESS(LOAD(nr), IF(BPF_JEQ, SYS_rt_sigreturn), RETURN(ERRNO), RETURN(ALLOW)));
}

TEST(seccomp_what_cannot_be_proven_is_harmful)
{
    assert_false(IS_HARMLESS(LOAD(args[0]), IF(BPF_JEQ, 7), RETURN(TRAP), RETURN(ALLOW)));
    assert_false(IS_HARMLESS(LOAD(nr), IF(BPF_JEQ, SYS_mmap), RETURN(USER_NOTIF), RETURN(ALLOW)));
    assert_false(IS_HARMLESS(LOAD(nr), IF(BPF_JEQ, SYS_mmap), RETURN(TRACE), RETURN(ALLOW)));
    assert_false(IS_HARMLESS(LOAD(nr), BPF_STMT(BPF_RET | BPF_A, SECCOMP_RET_ALLOW)));
    assert_false(IS_HARMLESS(BPF_STMT(BPF_JMP | BPF_JA, G_MAXUINT32), RETURN(ALLOW)));
    assert_false(IS_HARMLESS(LOAD(nr), BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0), RETURN(ALLOW)));
    /* Two ways meet with different values. */
    assert_false(IS_HARMLESS(LOAD(args[0]), IF(BPF_JEQ, 7), LOAD(nr), IF(BPF_JGE, 0x40000000),
                             RETURN(KILL), RETURN(ALLOW)));
}
