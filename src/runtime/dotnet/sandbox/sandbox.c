/*
 * Code runs as soon as a library is loaded, so the filter must come first, and under it dlopen can
 * open nothing. So what the library depends on is loaded beforehand, from pmprof's own system, and
 * a signal handler answers dlopen's one `openat` with the descriptor that pmprof handed over. The
 * handler grants nothing: the kernel never carries such a call out.
 */
#include "runtime/dotnet/sandbox/sandbox.h"

#include "base/error.h"
#include "base/privilege.h"
#include "runtime/dotnet/dac_protocol.h"
#include "runtime/dotnet/detect.h"
#include "runtime/dotnet/sandbox/machine.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIBRARY_PATH "/" PM_DOTNET_DAC

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(action)
#define ALLOW(call) ON(call, SECCOMP_RET_ALLOW)

enum { MAX_FILES = 16 };

static const struct sock_filter rules[] = {
    LOAD(arch),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PM_MACHINE_AUDIT, 1, 0),
    RETURN(SECCOMP_RET_KILL_PROCESS),
    LOAD(nr),
    ALLOW(read),
    ALLOW(write),
    ALLOW(pread64),
    ALLOW(fstat),
    ALLOW(close),
    ALLOW(pipe2),
    ALLOW(brk),
    ALLOW(mmap),
    ALLOW(mprotect),
    ALLOW(mremap),
    ALLOW(munmap),
    ALLOW(getpid),
    ALLOW(gettid),
    ALLOW(getrandom),
    ALLOW(clock_gettime),
    ALLOW(rt_sigreturn),
    ALLOW(exit_group),
    ON(openat, SECCOMP_RET_TRAP),
    ON(newfstatat, SECCOMP_RET_TRAP),
    /* There is one thread, so there is nobody to wake. glibc aborts on another result. */
    ON(futex, SECCOMP_RET_ERRNO | 0),
    RETURN(SECCOMP_RET_ERRNO | EPERM),
};

static void imitate_call(int number G_GNUC_UNUSED, siginfo_t *info, void *data)
{
    ucontext_t *context = data;
    const char *path = (const char *)PM_MACHINE_ARGUMENT(context, 1);
    long result = -ENOENT;
    if (info->si_syscall == SYS_openat && strcmp(path, LIBRARY_PATH) == 0)
        result = PM_WIRE_LIBRARY_FD;
    /* Some versions of glibc make fstat of this call. */
    else if (info->si_syscall == SYS_newfstatat && !*path &&
             syscall(SYS_fstat, PM_MACHINE_ARGUMENT(context, 0), PM_MACHINE_ARGUMENT(context, 2)) ==
                 0)
        result = 0;
    PM_MACHINE_RESULT(context) = result;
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
    struct sock_fprog filter = {G_N_ELEMENTS(rules), (struct sock_filter *)rules};
    /* A change of user resets the two settings that follow it. */
    return pm_identity_assume(&nobody) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && sigaction(SIGSYS, &trap, NULL) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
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
