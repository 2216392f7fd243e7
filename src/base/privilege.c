#include "base/privilege.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static gboolean anyone_can_run(const char *program)
{
    g_autofree char *path = g_strdup(program);
    for (char *end = path + strlen(path); end && end > path; end = strrchr(path, '/')) {
        *end = '\0';
        struct stat file;
        if (stat(path, &file) != 0 || !(file.st_mode & S_IXOTH))
            return FALSE;
    }
    return TRUE;
}

PmIdentity pm_identity_least(const char *program)
{
    char real[PATH_MAX];
    if (anyone_can_run(program) && realpath(program, real) && anyone_can_run(real))
        return (PmIdentity){.uid = NOBODY, .gid = NOBODY, .is_optional = TRUE};
    return (PmIdentity){.uid = geteuid(), .gid = getegid(), .is_optional = TRUE};
}

/* Raw calls: libc's would signal threads that did not come along through fork. */
static gboolean change_user(const PmIdentity *identity)
{
    syscall(SYS_setgroups, 0, NULL);
    return syscall(SYS_setresgid, identity->gid, identity->gid, identity->gid) == 0 &&
           syscall(SYS_setresuid, identity->uid, identity->uid, identity->uid) == 0;
}

static gboolean keep_only(guint32 capabilities)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return FALSE;
    capabilities &= sets[0].permitted;
    memset(sets, 0, sizeof sets);
    sets[0] = (struct __user_cap_data_struct){capabilities, capabilities, capabilities};
    return syscall(SYS_capset, &header, sets) == 0 &&
           (capabilities == 0 ||
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_PTRACE, 0, 0) == 0);
}

gboolean pm_identity_assume(void *data)
{
    const PmIdentity *identity = data;
    prctl(PR_SET_KEEPCAPS, 1);
    /* With no_new_privs, not even root gets its capabilities back by exec. */
    return (change_user(identity) || identity->is_optional) &&
           keep_only(identity->keeps_ptrace ? 1U << CAP_SYS_PTRACE : 0) &&
           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}
