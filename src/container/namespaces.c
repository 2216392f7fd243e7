#include "container/namespaces.h"

#include "base/error.h"
#include "base/file.h"
#include "proc/root.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const kinds[] = {"user", "cgroup", "ipc", "uts", "net", "pid", "mnt"};
enum { USER, KIND_COUNT = G_N_ELEMENTS(kinds) };

struct PmNamespaces {
    PmIdentity identity;
    int fds[KIND_COUNT]; /* -1 for those that pmprof is in already */
    int root;
};

static gboolean open_namespace(const PmProcess *process, const char *kind, int *fd)
{
    g_autofree char *theirs = g_strconcat("ns/", kind, NULL);
    g_autofree char *ours = g_strconcat("/proc/self/ns/", kind, NULL);
    struct stat their_link, our_link;
    if (stat(ours, &our_link) != 0) /* the kernel has no such kind */
        return TRUE;
    if ((*fd = pm_process_open_file(process, theirs, O_RDONLY)) < 0 || fstat(*fd, &their_link) != 0)
        return FALSE;
    if (their_link.st_ino == our_link.st_ino)
        pm_close(fd);
    return TRUE;
}

PmNamespaces *pm_namespaces_open(const PmProcess *process, gboolean keeps_ptrace, GError **error)
{
    g_autoptr(PmNamespaces) namespaces = g_new(PmNamespaces, 1);
    memset(namespaces->fds, -1, sizeof namespaces->fds);
    namespaces->identity =
        (PmIdentity){process->uid, process->gid, keeps_ptrace ? 1U << CAP_SYS_PTRACE : 0};
    namespaces->root = pm_process_open_file(process, "root", O_PATH | O_DIRECTORY);
    gboolean opened = namespaces->root >= 0;
    for (int i = 0; opened && i < KIND_COUNT; i++)
        opened = open_namespace(process, kinds[i], &namespaces->fds[i]);
    if (opened)
        return g_steal_pointer(&namespaces);
    pm_fail_errno(error, "cannot open the namespaces of process %d", process->pid);
    return NULL;
}

void pm_namespaces_close(PmNamespaces *namespaces)
{
    for (int i = 0; i < KIND_COUNT; i++)
        pm_close(&namespaces->fds[i]);
    pm_close(&namespaces->root);
    g_free(namespaces);
}

/* Joins all but the user namespace that it can, and says whether that was all. */
static gboolean join_others(PmNamespaces *namespaces)
{
    gboolean joined = TRUE;
    for (int i = USER + 1; i < KIND_COUNT; i++) {
        if (namespaces->fds[i] < 0 || setns(namespaces->fds[i], 0) == 0)
            namespaces->fds[i] = -1;
        else
            joined = FALSE;
    }
    return joined;
}

static gboolean change_root(int root)
{
    struct stat theirs, ours;
    return fstat(root, &theirs) == 0 && stat("/", &ours) == 0 && fchdir(root) == 0 &&
           ((theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino) || chroot(".") == 0);
}

/* Only a child is in the new PID namespace. Its parent holds nothing open, and ends as it did. */
static gboolean continue_in_child(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pid_t child = fork();
    if (child <= 0)
        return child == 0;
    closefrom(0);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (WIFSIGNALED(status))
        kill(getpid(), WTERMSIG(status));
    _exit(WEXITSTATUS(status)); /* ends the fork, not the program */
}

gboolean pm_namespaces_enter(void *data)
{
    PmNamespaces *namespaces = data;
    /* Root can join now. The owner of a rootless container can once it is in the user namespace. */
    join_others(namespaces);
    /* Until the exec, this process holds pmprof's memory, which the container must not read. */
    return pm_identity_change_user(&namespaces->identity) &&
           (namespaces->fds[USER] < 0 || setns(namespaces->fds[USER], 0) == 0) &&
           join_others(namespaces) && change_root(namespaces->root) &&
           pm_identity_drop(&namespaces->identity) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           continue_in_child();
}

char *pm_namespaces_find_program(const PmProcess *process, const char *program)
{
    gboolean overwritten;
    g_autofree char *own = pm_process_getenv(process, "PATH", &overwritten);
    g_autofree char *path = g_strconcat(own ? own : "", ":/usr/local/bin:/usr/bin:/bin", NULL);
    g_auto(GStrv) directories = g_strsplit(strchr(program, '/') ? "/" : path, ":", -1);
    for (char **directory = directories; *directory; directory++) {
        g_autofree char *candidate = g_build_filename("/", *directory, program, NULL);
        pm_autofd int fd = pm_root_open(process, candidate);
        if (fd >= 0)
            return g_steal_pointer(&candidate);
    }
    return NULL;
}
