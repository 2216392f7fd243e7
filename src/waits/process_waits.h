/* Waits that another process ends: for a file lock, a child, a pipe or a socket. */
#pragma once

#include "arch/syscall.h"
#include "proc/process.h"
#include "proc/process_table.h"
#include "profile/wait.h"

/* Only its kind, which may be PM_WAIT_NONE, and its name. */
PmWait pm_process_wait_of(int tid, const PmSyscall *call, PmPool *pool);

/* For one capture. Set the first two members. It reads each table when that is first needed. */
typedef struct {
    const PmProcess *process;
    PmPool *pool;
    PmProcessTable *processes;
    GHashTable *open_files;
    GHashTable *sockets;
    GString *file_locks;
} PmPeerFinder;

void pm_peer_finder_deinit(PmPeerFinder *finder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmPeerFinder, pm_peer_finder_deinit)

/* Adds the other process, if there is just one, and a socket's addresses. */
void pm_peer_finder_complete(PmPeerFinder *finder, const PmSyscall *call, PmWait *wait);
