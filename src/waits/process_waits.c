#include "waits/process_waits.h"

#include "base/file.h"
#include "proc/fd.h"
#include "waits/file_locks.h"
#include "waits/open_files.h"
#include "waits/sockets.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

typedef enum { NO_TRANSFER, READS, WRITES } Transfer;

static Transfer transfer_of(const PmSyscall *call)
{
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
        return READS;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_connect:
        return WRITES;
    default:
        return NO_TRANSFER;
    }
}

static PmWaitKind kind_of(int tid, const PmSyscall *call)
{
    int fd = (int)call->argument[0], command = (int)call->argument[1];
    if (call->number == SYS_wait4 || call->number == SYS_waitid)
        return PM_WAIT_CHILD;
    if (call->number == SYS_flock ||
        (call->number == SYS_fcntl && (command == F_SETLKW || command == F_OFD_SETLKW)))
        return PM_WAIT_FILE_LOCK;
    PmFdKind kind = transfer_of(call) == NO_TRANSFER ? PM_FD_OTHER : pm_fd_kind(tid, fd);
    return kind == PM_FD_PIPE ? PM_WAIT_PIPE : kind == PM_FD_SOCKET ? PM_WAIT_SOCKET : PM_WAIT_NONE;
}

static char *path_of(int tid, const PmSyscall *call)
{
    return g_strdup_printf("/proc/%d/fd/%d", tid, (int)call->argument[0]);
}

PmWait pm_process_wait_of(int tid, const PmSyscall *call, PmPool *pool)
{
    PmWait wait = {tid, kind_of(tid, call)};
    if (wait.kind == PM_WAIT_FILE_LOCK || wait.kind == PM_WAIT_PIPE) {
        g_autofree char *path = path_of(tid, call), *name = g_file_read_link(path, NULL);
        wait.name = name && *name == '/' ? pm_pool_text(pool, name) : NULL;
    }
    return wait;
}

void pm_peer_finder_deinit(PmPeerFinder *finder)
{
    g_clear_pointer(&finder->processes, pm_process_table_destroy);
    g_clear_pointer(&finder->open_files, g_hash_table_unref);
    g_clear_pointer(&finder->sockets, g_hash_table_unref);
    g_autoptr(GString) file_locks = finder->file_locks;
}

/* The call has the child's ID in the target's namespace, or stands for any child. */
static int find_child(const PmPeerFinder *finder, const PmSyscall *call)
{
    int wanted = call->number == SYS_wait4    ? (int)call->argument[0]
                 : call->argument[0] == P_PID ? (int)call->argument[1]
                                              : 0;
    int only = 0, children = 0;
    for (guint i = 0; i < finder->processes->entries->len; i++) {
        const PmProcessEntry *entry = finder->processes->entries->pdata[i];
        if (entry->stat.parent != finder->process->pid)
            continue;
        if (wanted > 0 && pm_inner_id(entry->pid) == wanted)
            return entry->pid;
        only = children++ == 0 ? entry->pid : 0;
    }
    return only;
}

static GHashTable *open_files(PmPeerFinder *finder)
{
    return finder->open_files = finder->open_files ?: pm_open_files_read(finder->processes);
}

static int find_socket_peer(PmPeerFinder *finder, const char *path, guint64 inode, PmWait *wait)
{
    finder->sockets = finder->sockets ?: pm_sockets_create();
    g_auto(PmSocket) socket = pm_sockets_find(finder->sockets, finder->process, path, inode);
    wait->name = pm_pool_text(finder->pool, socket.address);
    wait->peer = pm_pool_text(finder->pool, socket.peer);
    g_autofree char *link = g_strdup_printf("socket:[%lu]", socket.peer_inode);
    return socket.peer_inode != 0 ? pm_open_files_holder(open_files(finder), link, O_RDWR) : 0;
}

static int find_process(PmPeerFinder *finder, const PmSyscall *call, PmWait *wait)
{
    if (wait->kind == PM_WAIT_CHILD)
        return find_child(finder, call);
    g_autofree char *path = path_of(wait->tid, call), *link = g_file_read_link(path, NULL);
    struct statx file;
    /* Without that flag, a network file system would ask its server. */
    if (!link || statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &file) != 0)
        return 0;
    if (wait->kind == PM_WAIT_SOCKET)
        return find_socket_peer(finder, path, file.stx_ino, wait);
    if (wait->kind == PM_WAIT_PIPE)
        return pm_open_files_holder(open_files(finder), link,
                                    transfer_of(call) == READS ? O_WRONLY : O_RDONLY);
    finder->file_locks = finder->file_locks ?: pm_file_locks_read();
    return pm_file_locks_holder(finder->file_locks->str, finder->process->pid, file.stx_ino);
}

void pm_peer_finder_complete(PmPeerFinder *finder, const PmSyscall *call, PmWait *wait)
{
    finder->processes = finder->processes ?: pm_process_table_read();
    const PmProcessEntry *other = g_hash_table_lookup(
        finder->processes->by_pid, GINT_TO_POINTER(find_process(finder, call, wait)));
    if (!other)
        return;
    wait->holder_pid = other->pid;
    wait->holder_tid =
        other->stat.threads == 1 && other->pid != finder->process->pid ? other->pid : 0;
    wait->holder_name = pm_pool_text(finder->pool, other->stat.name);
}
