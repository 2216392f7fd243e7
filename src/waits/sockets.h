/* The two ends of another process's socket, from the kernel's tables. The socket is not touched. */
#pragma once

#include "proc/process.h"

typedef struct {
    char *address, *peer; /* each may be NULL */
    guint64 peer_inode;   /* 0 unless the other end is known to be on this machine */
} PmSocket;

void pm_socket_deinit(PmSocket *socket);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmSocket, pm_socket_deinit)

/* Keeps the tables of one process that have been read. */
GHashTable *pm_sockets_create(void);

/* `path` is its link in /proc. */
PmSocket pm_sockets_find(GHashTable *tables, const PmProcess *process, const char *path,
                         guint64 inode);
