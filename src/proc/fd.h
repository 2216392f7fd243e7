/* What a descriptor of another thread refers to. Nothing here allocates. */
#pragma once

#include <glib.h>

typedef enum {
    PM_FD_OTHER,
    PM_FD_STORAGE, /* a regular file or a block device */
    PM_FD_PIPE,
    PM_FD_SOCKET,
    PM_FD_TERMINAL,
    PM_FD_GENERATOR, /* a device that always has more, such as /dev/zero or /dev/urandom */
} PmFdKind;

PmFdKind pm_fd_kind(int tid, int fd);

/* The start of its fdinfo file, as a string. */
gboolean pm_fd_read_info(int tid, int fd, char *text, gsize capacity);

gboolean pm_fd_is_epoll(int tid, int fd);
gboolean pm_fd_is_blocking(int tid, int fd);
gboolean pm_fd_is_stream_socket(int tid, int fd);

/* The settings of a socket or a terminal that shape a wait on it. */
typedef struct {
    gint64 timeout;       /* 0 for none */
    gboolean has_minimum; /* a read waits for more than one byte */
} PmFdWait;

/* These two copy the descriptor with pidfd_getfd, which takes Linux 5.6. */

/* Whether a socket has an error that the next call would consume. */
gboolean pm_fd_has_error(int tid, int fd);
gboolean pm_fd_read_wait(int tid, int fd, gboolean for_writing, PmFdWait *wait);
