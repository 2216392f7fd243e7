#include "sandbox/sandbox.h"

#include "arch/arch.h"
#include "base/privilege.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static const PmSandbox *entered;

static long *saved_register(void *ucontext, int number)
{
    return (long *)((char *)ucontext + pm_arch_ucontext_offset(number));
}

static void imitate_call(int number G_GNUC_UNUSED, siginfo_t *info, void *ucontext)
{
    long argument[3], result = -ENOENT;
    for (gsize i = 0; i < G_N_ELEMENTS(argument); i++)
        argument[i] = *saved_register(ucontext, pm_arch.syscall_arguments[i]);
    const char *path = (const char *)argument[1];
    if (info->si_syscall == SYS_openat)
        result = entered->open(path);
    /* Some versions of glibc make fstat of this call. */
    else if (info->si_syscall == SYS_newfstatat && !*path &&
             syscall(SYS_fstat, argument[0], argument[2]) == 0)
        result = 0;
    *saved_register(ucontext, pm_arch.syscall_result) = result;
}

/*
 * A call by another ABI kills the thread, which is the only one. SCMP_ACT_KILL_PROCESS would need
 * seccomp(2), which the service's own filter may deny. Failure sets errno.
 */
static gboolean load_filter(const PmSandbox *sandbox)
{
    static const int allowed[] = {
        SYS_read,      SYS_write,         SYS_pread64,      SYS_fstat,      SYS_close,  SYS_brk,
        SYS_mmap,      SYS_mprotect,      SYS_mremap,       SYS_munmap,     SYS_getpid, SYS_gettid,
        SYS_getrandom, SYS_clock_gettime, SYS_rt_sigreturn, SYS_exit_group,
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    /* With one thread, a futex has nobody to wake. glibc aborts on another result than 0. */
    int status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SYS_futex, 0);
    status = status ?: seccomp_rule_add(filter, SCMP_ACT_TRAP, SYS_openat, 0);
    status = status ?: seccomp_rule_add(filter, SCMP_ACT_TRAP, SYS_newfstatat, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(allowed); i++)
        status = status ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
    for (gsize i = 0; i < sandbox->call_count; i++)
        status = status ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, sandbox->calls[i], 0);
    status = status ?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    status = status ?: seccomp_load(filter);
    seccomp_release(filter);
    errno = -status;
    return status == 0;
}

gboolean pm_sandbox_enter(const PmSandbox *sandbox)
{
    entered = sandbox;
    /* The limit on data leaves out shared mappings, and files that live in memory. */
    struct rlimit memory;
    getrlimit(RLIMIT_DATA, &memory);
    setrlimit(RLIMIT_AS, &memory);
    setrlimit(RLIMIT_FSIZE, &memory);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){sandbox->max_files, sandbox->max_files});
    PmIdentity nobody = pm_identity_least("/");
    struct sigaction trap = {.sa_sigaction = imitate_call, .sa_flags = SA_SIGINFO};
    /* A change of user resets the two settings that follow it. */
    return pm_identity_assume(&nobody) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && sigaction(SIGSYS, &trap, NULL) == 0 &&
           load_filter(sandbox);
}
