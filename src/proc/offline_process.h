/* For those who implement PmOfflineProcess. */
#pragma once

#include "base/file.h"

#include <errno.h>
#include <unistd.h>

/* A descriptor from which `bytes` can be read. If they are NULL, it fails with ENOENT. */
static inline int pm_offline_process_file(const void *bytes, gsize size)
{
    errno = ENOENT;
    int fd = bytes ? pm_memory_file(bytes, size, NULL) : -1;
    if (fd >= 0)
        lseek(fd, 0, SEEK_SET);
    return fd;
}
