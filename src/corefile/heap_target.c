#include "corefile/heap_target.h"

#include <sys/resource.h>

/* This process is about to hold another's memory, which must not reach a disk. */
static void forbid_own_core(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* Takes the process, or the core file that owns it. */
static PmHeapTarget *target_create(const PmSamplerSettings *settings, PmProcess *process,
                                   PmCoreFile *file, GError **error)
{
    g_autoptr(PmHeapTarget) target = g_new0(PmHeapTarget, 1);
    target->process = process;
    target->core_file = file;
    target->core = file ? pm_core_file_memory_snapshot(file) : NULL;
    target->binaries = pm_binaries_create(settings->debug_dirs);
    target->space = pm_space_create(process, target->binaries);
    return pm_space_refresh(target->space, error) ? g_steal_pointer(&target) : NULL;
}

PmHeapTarget *pm_heap_target_open(const PmSamplerSettings *settings, int pid, GError **error)
{
    forbid_own_core();
    PmProcess *process = pm_process_open(pid, error);
    return process ? target_create(settings, process, NULL, error) : NULL;
}

PmHeapTarget *pm_heap_target_open_core(const PmSamplerSettings *settings,
                                       const PmCoreSource *source, GError **error)
{
    forbid_own_core();
    PmCoreFile *file = pm_core_file_open(source, error);
    return file ? target_create(settings, pm_core_file_process(file), file, error) : NULL;
}

void pm_heap_target_close(PmHeapTarget *target)
{
    pm_space_destroy(target->space);
    pm_binaries_destroy(target->binaries);
    if (target->core_file)
        pm_core_file_close(target->core_file);
    else
        pm_process_close(target->process);
    g_free(target);
}
