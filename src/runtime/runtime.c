#include "runtime/runtime.h"

#include "base/log.h"

#include <string.h>

static void stage(PmStager *stager, const PmStagedThread *thread)
{
    PmRuntime *runtime = (PmRuntime *)stager;
    runtime->staged_size = runtime->type->stage(runtime->state, thread, runtime->staged);
}

static void commit(PmStager *stager, PmThread *thread)
{
    const PmRuntime *runtime = (const PmRuntime *)stager;
    g_free(thread->staged);
    thread->staged = g_memdup2(runtime->staged, runtime->staged_size);
    thread->staged_size = runtime->staged_size;
}

static void recognise(PmRuntime *runtime, PmSpace *space)
{
    for (const PmRuntimeType *const *type = pm_runtime_types;
         *type && !runtime->state && !runtime->unread; type++)
        if ((runtime->state = (*type)->recognise(space, &runtime->unread)))
            runtime->type = *type;
    if (!runtime->type->stage)
        return;
    runtime->stager = (PmStager){stage, commit};
    runtime->stager.needs_thread_pointer = runtime->type->needs_thread_pointer;
    runtime->staged = g_malloc(PM_MAX_STAGED_BYTES);
    memset(runtime->staged, 1, PM_MAX_STAGED_BYTES); /* takes the page faults outside any stop */
}

static void destroy(void *data)
{
    PmRuntime *runtime = data;
    if (runtime->state)
        runtime->type->close(runtime->state);
    pm_perf_map_destroy(runtime->perf_map);
    g_free(runtime->unread);
    g_free(runtime->staged);
    g_free(runtime);
}

PmRuntime *pm_runtime_of(PmSpace *space)
{
    static const PmRuntimeType none;
    PmRuntimeSlot *slot = pm_space_runtime_slot(space);
    PmRuntime *runtime = slot->runtime;
    if (!runtime) {
        runtime = g_new(PmRuntime, 1);
        *runtime = (PmRuntime){.type = &none, .perf_map = pm_perf_map_create()};
    }
    if (slot->has_new_maps && !runtime->state)
        recognise(runtime, space);
    if (slot->is_refreshed && runtime->type->refresh)
        runtime->type->refresh(runtime->state);
    runtime->has_read_perf_map &= !slot->is_refreshed;
    *slot = (PmRuntimeSlot){runtime, destroy};
    return runtime;
}

void pm_runtime_merge(PmSpace *space, PmMerge *merge)
{
    PmRuntime *runtime = pm_runtime_of(space);
    if (runtime->type->merge)
        runtime->type->merge(runtime->state, merge);
    if (runtime->unread && !runtime->has_logged_unread)
        pm_log_once("%s runs %s, which pmprof does not read: its stacks are the native ones",
                    pm_space_process(space)->program, runtime->unread);
    runtime->has_logged_unread = runtime->unread != NULL;
}

gboolean pm_runtime_is_own_memory(const char *path)
{
    for (const PmRuntimeType *const *type = pm_runtime_types; *type; type++)
        if (g_strcmp0(path, (*type)->own_memory) == 0)
            return TRUE;
    return FALSE;
}

gboolean pm_runtime_is_code_file(const char *path)
{
    for (const PmRuntimeType *const *type = pm_runtime_types; *type; type++)
        if ((*type)->code_suffix && g_str_has_suffix(path, (*type)->code_suffix))
            return TRUE;
    return FALSE;
}
