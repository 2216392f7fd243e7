#include "base/worker.h"

#include "base/error.h"

#include <unistd.h>

pid_t pm_worker_start(void (*work)(void *data), void *data, GError **error)
{
    pid_t pid = fork();
    if (pid == 0) {
        work(data);
        _exit(0); /* ends the fork, not the program */
    }
    if (pid < 0)
        pm_fail_errno(error, "cannot start a process");
    return pid;
}
