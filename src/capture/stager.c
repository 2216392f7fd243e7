#include "capture/stager.h"

enum { SEARCH_BYTES_PER_PASS = 256 << 20 };

void pm_stagers_begin_pass(PmStagers *stagers, const PmMaps *maps)
{
    stagers->search.maps = maps;
    stagers->search.budget = SEARCH_BYTES_PER_PASS;
    for (PmStager *each = stagers->first; each; each = each->next)
        if (each->begin_pass)
            each->begin_pass(each);
}

void pm_stagers_stage(const PmStagers *stagers, const PmStagedThread *thread)
{
    for (PmStager *each = stagers->first; each; each = each->next)
        each->stage(each, thread);
}

void pm_stagers_stage_resting(PmStagers *stagers, PmThread *thread, const PmRegion *stack)
{
    guint64 sp = thread->registers.value[pm_arch.sp], pointer = 0;
    for (const PmStager *each = stagers->first; each; each = each->next)
        if (each->needs_thread_pointer) {
            pointer = pm_descriptor_find(&stagers->search, thread->tid, sp, &thread->descriptor);
            break;
        }
    pm_stagers_stage(stagers, &(PmStagedThread){thread->tid, &thread->registers, pointer, stack});
}

void pm_stagers_commit(const PmStagers *stagers, PmThread *thread)
{
    for (PmStager *each = stagers->first; each; each = each->next)
        each->commit(each, thread);
}

void pm_stagers_renew(const PmStagers *stagers, PmThread *thread)
{
    for (PmStager *each = stagers->first; each; each = each->next)
        if (each->renew)
            each->renew(each, thread);
}
