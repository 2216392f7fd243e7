/*
 * Code runs as soon as a library is loaded, so the filter must come first, and under it dlopen can
 * open nothing. So what the library depends on is loaded beforehand, from pmprof's own system, and
 * dlopen's one `openat` is answered with the descriptor that pmprof handed over.
 */
#include "runtime/dotnet/sandbox/sandbox.h"

#include "base/error.h"
#include "runtime/dotnet/dac_protocol.h"
#include "runtime/dotnet/detect.h"
#include "sandbox/sandbox.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#define LIBRARY_PATH "/" PM_DOTNET_DAC

enum { MAX_FILES = 16 };

static int open_library(const char *path)
{
    return strcmp(path, LIBRARY_PATH) == 0 ? PM_WIRE_LIBRARY_FD : -ENOENT;
}

static gboolean load_dependencies(GError **error)
{
    static const char *const names[] = {"libstdc++.so.6",  "libgcc_s.so.1", "libm.so.6",
                                        "libpthread.so.0", "libdl.so.2",    "librt.so.1"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (!dlopen(names[i], RTLD_LAZY))
            return pm_fail(error, PM_ERROR_FAILED,
                           PM_DAC_PROGRAM " needs %s. Fix: install it where pmprof runs.",
                           names[i]);
    return TRUE;
}

void *pm_dotnet_sandbox_load(GError **error)
{
    static const int calls[] = {SYS_pipe2};
    static const PmSandbox sandbox = {calls, G_N_ELEMENTS(calls), MAX_FILES, open_library};
    if (!load_dependencies(error))
        return NULL;
    if (!pm_sandbox_enter(&sandbox)) {
        pm_fail_errno(error, PM_DAC_PROGRAM " cannot enter its sandbox");
        return NULL;
    }
    void *library = dlopen(LIBRARY_PATH, RTLD_LAZY);
    if (!library)
        pm_fail(error, PM_ERROR_FAILED, "cannot load its " PM_DOTNET_DAC ": %s", dlerror());
    return library;
}
