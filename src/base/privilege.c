#include "base/privilege.h"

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

/* Raw calls throughout: libc's would signal threads that did not come along through fork. */
static gboolean set_capabilities(guint32 first_word, gboolean keep_later_words)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return FALSE;
    /* A service's own filter may deny capset even to a process that has nothing to give up. */
    if ((sets[0].permitted | sets[0].inheritable | sets[1].permitted | sets[1].inheritable) == 0)
        return TRUE;
    guint32 kept = first_word & sets[0].permitted;
    sets[0] = (struct __user_cap_data_struct){kept, kept, keep_later_words ? 0 : kept};
    if (!keep_later_words)
        sets[1] = (struct __user_cap_data_struct){0};
    if (syscall(SYS_capset, &header, sets) != 0)
        return FALSE;
    /* What a program that is not root's is to keep across exec must be ambient. */
    for (guint bit = 0; !keep_later_words && bit < 32; bit++)
        if (kept >> bit & 1)
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0);
    return TRUE;
}

gboolean pm_identity_change_user(const PmIdentity *identity)
{
    prctl(PR_SET_KEEPCAPS, 1);
    syscall(SYS_setgroups, 0, NULL);
    gboolean changed = syscall(SYS_setresgid, identity->gid, identity->gid, identity->gid) == 0 &&
                       syscall(SYS_setresuid, identity->uid, identity->uid, identity->uid) == 0;
    return (changed || identity->is_optional) && set_capabilities(G_MAXUINT32, TRUE);
}

gboolean pm_identity_drop(const PmIdentity *identity)
{
    /* With no_new_privs, not even root gets its capabilities back by exec. */
    return set_capabilities(identity->capabilities, FALSE) &&
           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

gboolean pm_identity_assume(void *identity)
{
    return pm_identity_change_user(identity) && pm_identity_drop(identity);
}
