#include "symbols/debuginfod.h"

#include "base/log.h"

#include <dlfcn.h>

/* Loaded on demand, as libdw does, since it brings libcurl and all that depends on with it. */
#define LIBRARY "libdebuginfod.so.1"

int pm_debuginfod_fetch(const char *build_id)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    if (!build_id || !urls || !*urls)
        return -1;
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library) {
        pm_log_once("DEBUGINFOD_URLS is set, but " LIBRARY " is not installed");
        return -1;
    }
    void *(*begin)(void) = (void *(*)(void))dlsym(library, "debuginfod_begin");
    void (*end)(void *) = (void (*)(void *))dlsym(library, "debuginfod_end");
    int (*find)(void *, const char *, int, char **) =
        (int (*)(void *, const char *, int, char **))dlsym(library, "debuginfod_find_debuginfo");
    /* The library's own patience, of minutes, would stall a capture. */
    g_setenv("DEBUGINFOD_TIMEOUT", "5", FALSE);
    g_setenv("DEBUGINFOD_MAXTIME", "30", FALSE);
    void *client = begin();
    if (!client)
        return -1;
    int fd = find(client, build_id, 0, NULL);
    end(client);
    return MAX(fd, -1);
}
