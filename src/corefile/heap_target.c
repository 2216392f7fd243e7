#include "corefile/heap_target.h"

#include <sys/resource.h>

/* This process is about to hold another's memory, which must not reach a disk. */
static void forbid_own_core(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* Takes the process, or the core file that owns it. */
static PmSubject *subject_create(const PmSamplerSettings *settings, PmProcess *process,
                                 PmCoreFile *file, GError **error)
{
    g_autoptr(PmSubject) subject = g_new0(PmSubject, 1);
    subject->process = process;
    subject->core_file = file;
    subject->core = file ? pm_core_file_replica(file) : NULL;
    subject->binaries = pm_binaries_create(settings->debug_dirs);
    subject->space = pm_space_create(process, subject->binaries);
    return pm_space_refresh(subject->space, error) ? g_steal_pointer(&subject) : NULL;
}

PmSubject *pm_subject_open(const PmSamplerSettings *settings, int pid, GError **error)
{
    forbid_own_core();
    PmProcess *process = pm_process_open(pid, error);
    return process ? subject_create(settings, process, NULL, error) : NULL;
}

PmSubject *pm_subject_open_core(const PmSamplerSettings *settings, const PmCoreSource *source,
                                GError **error)
{
    forbid_own_core();
    PmCoreFile *file = pm_core_file_open(source, error);
    return file ? subject_create(settings, pm_core_file_process(file), file, error) : NULL;
}

void pm_subject_close(PmSubject *subject)
{
    pm_space_destroy(subject->space);
    pm_binaries_destroy(subject->binaries);
    if (subject->core_file)
        pm_core_file_close(subject->core_file);
    else
        pm_process_close(subject->process);
    g_free(subject);
}
