/*
 * Code runs as soon as a library is loaded, so the filter must come first, and under it dlopen can
 * open nothing. So what the library depends on is loaded beforehand, from pmprof's own system, and
 * a signal handler answers dlopen's one `openat` with the descriptor that pmprof handed over. The
 * handler grants nothing: the kernel never carries such a call out.
 */
#include "runtime/dotnet/sandbox/sandbox.h"

#include "arch/arch.h"
#include "base/error.h"
#include "base/privilege.h"
#include "runtime/dotnet/dac_protocol.h"
#include "runtime/dotnet/detect.h"

#include <dlfcn.h>
#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIBRARY_PATH "/" PM_DOTNET_DAC

enum { MAX_FILES = 16 };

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
    if (info->si_syscall == SYS_openat && strcmp(path, LIBRARY_PATH) == 0)
        result = PM_WIRE_LIBRARY_FD;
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
static gboolean load_filter(void)
{
    static const int allowed[] = {
        SYS_read,   SYS_write,     SYS_pread64,       SYS_fstat,        SYS_close,      SYS_pipe2,
        SYS_brk,    SYS_mmap,      SYS_mprotect,      SYS_mremap,       SYS_munmap,     SYS_getpid,
        SYS_gettid, SYS_getrandom, SYS_clock_gettime, SYS_rt_sigreturn, SYS_exit_group,
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    /* With one thread, a futex has nobody to wake. glibc aborts on another result than 0. */
    int status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SYS_futex, 0);
    status = status ?: seccomp_rule_add(filter, SCMP_ACT_TRAP, SYS_openat, 0);
    status = status ?: seccomp_rule_add(filter, SCMP_ACT_TRAP, SYS_newfstatat, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(allowed); i++)
        status = status ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
    status = status ?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    status = status ?: seccomp_load(filter);
    seccomp_release(filter);
    errno = -status;
    return status == 0;
}

static gboolean load_dependencies(GError **error)
{
    static const char *const names[] = {"libstdc++.so.6",  "libgcc_s.so.1", "libm.so.6",
                                        "libpthread.so.0", "libdl.so.2",    "librt.so.1"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (!dlopen(names[i], RTLD_LAZY))
            return pm_fail(error, PM_ERROR_FAILED,
                           PM_DAC_PROGRAM " needs %s. Fix: install it where pmprof runs.",
                           names[i]);
    return TRUE;
}

static gboolean confine(void)
{
    /* The limit on data leaves shared mappings out. */
    struct rlimit memory;
    getrlimit(RLIMIT_DATA, &memory);
    setrlimit(RLIMIT_AS, &memory);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MAX_FILES, MAX_FILES});
    PmIdentity nobody = pm_identity_least("/");
    struct sigaction trap = {.sa_sigaction = imitate_call, .sa_flags = SA_SIGINFO};
    /* A change of user resets the two settings that follow it. */
    return pm_identity_assume(&nobody) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && sigaction(SIGSYS, &trap, NULL) == 0 &&
           load_filter();
}

void *pm_dotnet_sandbox_load(GError **error)
{
    if (!load_dependencies(error))
        return NULL;
    if (!confine()) {
        pm_fail_errno(error, PM_DAC_PROGRAM " cannot enter its sandbox");
        return NULL;
    }
    void *library = dlopen(LIBRARY_PATH, RTLD_LAZY);
    if (!library)
        pm_fail(error, PM_ERROR_FAILED, "cannot load its " PM_DOTNET_DAC ": %s", dlerror());
    return library;
}
