#include "proc/fd.h"

#include "base/clock.h"
#include "base/file.h"
#include "proc/stat.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

typedef struct {
    char text[48];
} Path;

static Path path_of(int tid, const char *directory, int fd)
{
    Path path;
    g_snprintf(path.text, sizeof path.text, "/proc/%d/%s/%d", tid, directory, fd);
    return path;
}

/* The numbers are those of the kernel's Documentation/admin-guide/devices.txt. */
static PmFdKind kind_of_device(guint major, guint minor)
{
    enum { ZERO = 5, FULL = 7, RANDOM = 8, URANDOM = 9, HWRNG = 183 };
    enum { ACM_MAJOR = 166, USB_SERIAL_MAJOR = 188, SERIAL_MAJOR = 204, HVC_MAJOR = 229 };
    switch (major) {
    case MEM_MAJOR:
        return minor == ZERO || minor == FULL || minor == RANDOM || minor == URANDOM
                   ? PM_FD_GENERATOR
                   : PM_FD_OTHER;
    case MISC_MAJOR:
        return minor == HWRNG ? PM_FD_GENERATOR : PM_FD_OTHER;
    case TTY_MAJOR:
    case TTYAUX_MAJOR:
    case UNIX98_PTY_SLAVE_MAJOR ... UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT - 1:
    case ACM_MAJOR:
    case USB_SERIAL_MAJOR:
    case SERIAL_MAJOR:
    case HVC_MAJOR:
        return PM_FD_TERMINAL;
    default:
        return PM_FD_OTHER;
    }
}

PmFdKind pm_fd_kind(int tid, int fd)
{
    /* Without that flag, a network file system would ask its server. */
    struct statx file;
    if (statx(AT_FDCWD, path_of(tid, "fd", fd).text, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
        return PM_FD_OTHER;
    switch (file.stx_mode & S_IFMT) {
    case S_IFREG:
    case S_IFBLK:
        return PM_FD_STORAGE;
    case S_IFIFO:
        return PM_FD_PIPE;
    case S_IFSOCK:
        return PM_FD_SOCKET;
    case S_IFCHR:
        return kind_of_device(file.stx_rdev_major, file.stx_rdev_minor);
    default:
        return PM_FD_OTHER;
    }
}

gboolean pm_fd_read_info(int tid, int fd, char *text, gsize capacity)
{
    return pm_read_text_at(AT_FDCWD, path_of(tid, "fdinfo", fd).text, text, capacity);
}

gboolean pm_fd_is_epoll(int tid, int fd)
{
    char link[32] = "";
    return readlink(path_of(tid, "fd", fd).text, link, sizeof link - 1) > 0 &&
           g_str_equal(link, "anon_inode:[eventpoll]");
}

gboolean pm_fd_is_blocking(int tid, int fd)
{
    char text[128];
    const char *flags =
        pm_fd_read_info(tid, fd, text, sizeof text) ? pm_status_field(text, "flags") : NULL;
    return flags && !(strtol(flags, NULL, 8) & O_NONBLOCK);
}

/* The line of a thread's cgroup file for net_cls and net_prio; "" if there is none. */
static const char *read_network_cgroup(int tid, char *text, gsize capacity)
{
    pm_proc_read_text(tid, "cgroup", text, capacity);
    char *line = strstr(text, ":net_") ?: strchr(text, '\0');
    *strchrnul(line, '\n') = '\0';
    return line;
}

/* The kernel moves a socket into the network cgroups of whoever receives it. */
static int duplicate(int tid, int fd)
{
    char text[4096], own[sizeof text];
    if (!g_str_equal(read_network_cgroup(tid, text, sizeof text),
                     read_network_cgroup(getpid(), own, sizeof own)) ||
        !pm_proc_read_text(tid, "status", text, sizeof text))
        return -1;
    pm_autofd int process = (int)syscall(SYS_pidfd_open, (int)pm_status_number(text, "Tgid"), 0);
    return (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

static gboolean read_option(int socket, int name, void *value, socklen_t size)
{
    return getsockopt(socket, SOL_SOCKET, name, value, &size) == 0;
}

gboolean pm_fd_is_stream_socket(int tid, int fd)
{
    char protocol[32] = "";
    getxattr(path_of(tid, "fd", fd).text, "system.sockprotoname", protocol, sizeof protocol - 1);
    if (strstr(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM"))
        return TRUE;
    pm_autofd int copy = duplicate(tid, fd);
    int type;
    return read_option(copy, SO_TYPE, &type, sizeof type) && type == SOCK_STREAM;
}

gboolean pm_fd_has_error(int tid, int fd)
{
    pm_autofd int copy = duplicate(tid, fd);
    struct pollfd state = {copy};
    return poll(&state, 1, 0) > 0 && (state.revents & POLLERR);
}

gboolean pm_fd_read_wait(int tid, int fd, gboolean for_writing, PmFdWait *wait)
{
    *wait = (PmFdWait){0};
    pm_autofd int copy = duplicate(tid, fd);
    struct timeval timeout;
    struct termios terminal;
    int minimum;
    if (read_option(copy, for_writing ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout, sizeof timeout)) {
        wait->timeout = timeout.tv_sec * PM_SECOND + timeout.tv_usec * PM_MICROSECOND;
        wait->has_minimum =
            !for_writing && read_option(copy, SO_RCVLOWAT, &minimum, sizeof minimum) && minimum > 1;
        return TRUE;
    }
    if (tcgetattr(copy, &terminal) != 0)
        return FALSE;
    if (!for_writing && !(terminal.c_lflag & ICANON))
        *wait = (PmFdWait){terminal.c_cc[VTIME] * PM_SECOND / 10, terminal.c_cc[VMIN] > 1};
    return TRUE;
}
