/* Preloaded, it hides /proc's `syscall` files, which gVisor lacks. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_hidden(const char *path)
{
    const char *name = strrchr(path, '/');
    if (!name || strcmp(name, "/syscall") != 0)
        return 0;
    errno = ENOENT;
    return 1;
}

int openat(int directory, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return is_hidden(path) ? -1 : (int)syscall(SYS_openat, directory, path, flags, mode);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int faccessat(int directory, const char *path, int mode, int flags)
{
    return is_hidden(path) ? -1 : (int)syscall(SYS_faccessat2, directory, path, mode, flags);
}
