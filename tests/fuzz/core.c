/* A core file, with or without pmprof's trailer: its stacks and its heap. */
#include "fuzz.h"
#include "heap_queries.h"

#include "sampler/core_capture.h"

#include <fcntl.h>
#include <unistd.h>

/* A directory that has been removed, so that no path in a core leads to a file. */
static char *empty_root(void)
{
    static char root[32];
    if (!*root) {
        g_autofree char *path = g_dir_make_tmp(NULL, NULL);
        g_snprintf(root, sizeof root, "/proc/self/fd/%d", open(path, O_PATH | O_CLOEXEC));
        g_assert_no_errno(rmdir(path));
    }
    return root;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PmCoreSource source = {(char *)fuzz_file(data, size), empty_root()};
    /* Any ELF file will do for the checks that --executable must pass. */
    source.executable = size % 4 == 3 ? source.path : NULL;
    static PmSamplerSettings settings;
    if (!settings.labels)
        pm_sampler_settings_init(&settings);
    settings.engine = PM_ENGINE_NATIVE;
    g_autoptr(PmHeapTarget) target = pm_heap_target_open_core(&settings, &source, NULL);
    if (!target)
        return 0;
    fuzz_heap_queries(target, TRUE);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmCapture) capture = pm_core_capture(&settings, &source, pool, NULL);
    return 0;
}
