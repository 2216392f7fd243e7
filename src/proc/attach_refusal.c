#include "proc/attach_refusal.h"

#include "base/error.h"
#include "base/file.h"
#include "proc/stat.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* What decides whether one task may trace another. */
typedef struct {
    gboolean seccomp_blocks; /* a filter on pmprof denies the system calls */
    gboolean can_trace;      /* pmprof has CAP_SYS_PTRACE */
    gboolean can_read;       /* pmprof may open other users' files in /proc */
    gboolean same_user;
    gboolean dumpable;
    gboolean target_has_more_capabilities;
    int target_uid;
    int yama_scope; /* 0 without Yama */
} PmAccessFacts;

#define GRANT_PTRACE                                                                               \
    "run pmprof as root; in a container, add the SYS_PTRACE capability (--cap-add SYS_PTRACE)"

enum { STATUS_LIMIT = 1 << 20 };

static guint64 capabilities(const GString *status, const char *set)
{
    return status ? pm_status_mask(status->str, set) : 0;
}

/* The kernel compares the real, effective and saved IDs. */
static gboolean ids_all_equal(const char *field, guint id)
{
    for (int i = 0; field && i < 3; i++)
        if (strtoul(field, (char **)&field, 10) != id)
            return FALSE;
    return TRUE;
}

static gboolean can_read_own_memory(void)
{
    char source = 0, copy;
    struct iovec local = {&copy, 1}, remote = {&source, 1};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1;
}

static PmAccessFacts gather_facts(int dir, const GString *status)
{
    g_autoptr(GString) own = pm_read_file_at(AT_FDCWD, "/proc/self/status", STATUS_LIMIT);
    g_autoptr(GString) yama = pm_read_file_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 16);
    guint64 effective = capabilities(own, "CapEff");
    /* The files of a process that is not dumpable belong to root. */
    struct stat file = {0};
    fstatat(dir, "auxv", &file, 0);
    return (PmAccessFacts){
        .seccomp_blocks = !can_read_own_memory(),
        .can_trace = (effective & (1U << CAP_SYS_PTRACE)) != 0,
        .can_read = (effective & (1U << CAP_DAC_READ_SEARCH | 1U << CAP_DAC_OVERRIDE)) != 0 ||
                    file.st_uid == geteuid(),
        .same_user = ids_all_equal(pm_status_field(status->str, "Uid"), getuid()) &&
                     ids_all_equal(pm_status_field(status->str, "Gid"), getgid()),
        .dumpable = file.st_uid == geteuid(),
        .target_has_more_capabilities =
            (capabilities(status, "CapPrm") & ~capabilities(own, "CapPrm")) != 0,
        .target_uid = (int)pm_status_number(status->str, "Uid"),
        .yama_scope = yama ? (int)strtol(yama->str, NULL, 10) : 0,
    };
}

static const char *describe_other_causes(const PmAccessFacts *facts)
{
    if (facts->seccomp_blocks)
        return "a seccomp filter on pmprof denies process_vm_readv.\n"
               "Fix: allow ptrace and process_vm_readv in the seccomp profile.";
    if (facts->yama_scope >= 3)
        return "Yama forbids all tracing (kernel.yama.ptrace_scope is 3).\n"
               "Fix: set a lower value in /etc/sysctl.d and reboot.";
    if (facts->can_trace && !facts->can_read)
        return "its files in /proc belong to another user.\n"
               "Fix: run pmprof as that user, or add the DAC_READ_SEARCH capability.";
    if (!facts->can_trace && !facts->dumpable)
        return "it is not dumpable: it changed its user, is setuid, or called "
               "prctl(PR_SET_DUMPABLE, 0).\nFix: " GRANT_PTRACE ".";
    if (!facts->can_trace && facts->target_has_more_capabilities)
        return "it has capabilities that pmprof lacks.\nFix: " GRANT_PTRACE ".";
    if (!facts->can_trace && facts->yama_scope == 2)
        return "Yama allows tracing only with CAP_SYS_PTRACE (kernel.yama.ptrace_scope is 2).\n"
               "Fix: " GRANT_PTRACE ".";
    if (!facts->can_trace && facts->yama_scope == 1)
        return "Yama lets a user trace only child processes (kernel.yama.ptrace_scope is 1).\n"
               "Fix: use sudo, start the program with 'pmprof-once -- COMMAND', or run "
               "'sudo sysctl kernel.yama.ptrace_scope=0'.";
    return "a security module (AppArmor, SELinux, Landlock) or a user namespace is in the way.\n"
           "Fix: look for a ptrace denial in the kernel's log, or run pmprof as the host's root.";
}

/* Returns the cause, and on a second line the fix. */
static char *describe(const PmAccessFacts *facts)
{
    if (!facts->seccomp_blocks && !facts->can_trace && !facts->same_user)
        return g_strdup_printf("it runs as another user or group (uid %d).\n"
                               "Fix: run pmprof as that user, or " GRANT_PTRACE ".",
                               facts->target_uid);
    return g_strdup(describe_other_causes(facts));
}

gboolean pm_refusal_explain(int pid, int dir, const GString *status, GError **error)
{
    /* Only a task that still has its memory has this field. */
    if (!status || !pm_status_field(status->str, "VmSize"))
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", pid);
    PmAccessFacts facts = gather_facts(dir, status);
    g_autofree char *cause = describe(&facts);
    return pm_fail(error, PM_ERROR_DENIED, "cannot attach to process %d: %s", pid, cause);
}

gboolean pm_refusal_explain_missing(int pid, GError **error)
{
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return pm_fail(error, PM_ERROR_GONE, "there is no process %d", pid);
    return pm_fail(error, PM_ERROR_DENIED,
                   "cannot attach to process %d: /proc hides other users' processes (hidepid).\n"
                   "Fix: " GRANT_PTRACE ".",
                   pid);
}
