#include "sampler/subject.h"

#include <sys/resource.h>

PmSubject *pm_subject_open(const PmSamplerSettings *settings, int pid, GError **error)
{
    /* This process is about to hold another's memory, which must not reach a disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    PmProcess *process = pm_process_open(pid, error);
    if (!process)
        return NULL;
    g_autoptr(PmSubject) subject = g_new0(PmSubject, 1);
    subject->process = process;
    subject->binaries = pm_binaries_create(settings->debug_dirs);
    subject->space = pm_space_create(process, subject->binaries);
    return pm_space_refresh(subject->space, error) ? g_steal_pointer(&subject) : NULL;
}

void pm_subject_close(PmSubject *subject)
{
    pm_space_destroy(subject->space);
    pm_binaries_destroy(subject->binaries);
    g_clear_pointer(&subject->core, pm_replica_destroy);
    pm_process_close(subject->process);
    g_free(subject);
}
