#include "inject/caller.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/stop.h"
#include "capture/thread.h"
#include "inject/remote_call.h"
#include "symbols/lookup.h"
#include "unwind/walk.h"

#include <sys/resource.h>
#include <unistd.h>

#define TIME_LIMIT (5 * PM_SECOND)

typedef struct {
    PmCaller base;
    const PmSamplerSettings *settings;
    PmSpace *space;
    PmRemoteCall request; /* its process is NULL until the code has been found */
} Caller;

/* On AArch64, handlers return through the vDSO. */
static gboolean find_pieces(PmSpace *space, const PmModule *libc, PmSigreturnCode *code)
{
    const PmMemory *memory = &pm_space_process(space)->memory;
    const PmModule *vdso = pm_space_library(space, "[vdso]");
    if (vdso)
        pm_sigreturn.find_code(memory, vdso->mapping.start, vdso->mapping.end, code);
    return pm_sigreturn.find_code(pm_space_code(space), libc->mapping.start, libc->mapping.end,
                                  code);
}

static gboolean find_code(Caller *caller, GError **error)
{
    PmSpace *space = caller->space;
    const PmProcess *process = pm_space_process(space);
    const PmModule *libc = pm_space_libc(space) ?: pm_space_module(space, process->entry_point);
    PmRemoteCall request = {process,
                            .errno_location = pm_lookup_symbol(libc, "__errno_location", STT_FUNC),
                            .time_limit = TIME_LIMIT};
    if (request.errno_location == 0)
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "its C library has no symbol for errno");
    if (!find_pieces(space, libc, &request.code))
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "its C library lacks the instructions needed to return from a call");
    if (!pm_sigreturn.check_code(&process->memory, &request.code))
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "its C library has been patched in memory");
    caller->request = request;
    return TRUE;
}

/* The first thread's stack grows on demand. Another's ends at a guard, which cannot be read. */
static gboolean has_room(PmSpace *space, guint64 sp)
{
    const PmProcess *process = pm_space_process(space);
    const PmMapping *stack = pm_maps_find(pm_space_maps(space), sp);
    if (!stack)
        return FALSE;
    struct rlimit limit;
    if (g_str_equal(stack->path, "[stack]") &&
        prlimit(process->pid, RLIMIT_STACK, NULL, &limit) == 0)
        return stack->end - sp + PM_REMOTE_CALL_STACK < limit.rlim_cur;
    g_autofree void *room = g_malloc(PM_REMOTE_CALL_STACK);
    return sp - stack->start >= PM_REMOTE_CALL_STACK &&
           pm_memory_read(&process->memory, sp - PM_REMOTE_CALL_STACK, room, PM_REMOTE_CALL_STACK);
}

/* A fiber's stack has live data below it, and may even be part of the thread's own. */
static gboolean is_own_stack(PmSpace *space, const PmSite *root, PmRemoteCall *request)
{
    const PmModule *module = pm_space_module(space, root->address);
    const PmMapping *stack =
        pm_maps_find(pm_space_maps(space), request->idle.registers.value[pm_arch.sp]);
    if (root->is_planted || !module || !stack)
        return FALSE;
    /* The C library starts the other threads, and puts their descriptors atop their stacks. */
    request->stack_end = g_str_equal(stack->path, "[stack]") ? 0 : stack->end;
    const PmModule *libc = pm_space_libc(space);
    return request->stack_end == 0 ||
           (request->idle.tid != request->process->pid &&
            (!libc || module == libc || module == pm_space_library(space, "libpthread")));
}

/* Returns why a call on the thread would be unsafe, or NULL. */
static const char *find_hazard(PmSpace *space, PmRemoteCall *request, const PmCalls *calls)
{
    const PmProcess *process = request->process;
    const PmIdleThread *idle = &request->idle;
    const PmModule *library = pm_space_module(space, calls->call[0].function);
    gboolean is_library = library != pm_space_module(space, process->entry_point);
    PmThread thread = {.tid = idle->tid};
    if (pm_thread_read_stat(&thread, process->task_dir, &(PmStat){0}) &&
        (thread.run.state == PM_STATE_STOPPED || thread.run.state == PM_STATE_BLOCKED))
        return "is stopped or blocked";
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(space, &process->memory, &idle->registers, &walk);
    const PmSite *sites = (const PmSite *)walk.sites->data;
    for (guint i = 0; i < walk.sites->len; i++) {
        if (sites[i].is_signal_frame)
            return "is in a signal handler, which may have interrupted the allocator";
        if (is_library && pm_space_module(space, sites[i].address) == library)
            return "is inside the allocator";
    }
    if (!walk.complete)
        return "has a stack that cannot be followed to its root";
    if (!is_own_stack(space, &sites[walk.sites->len - 1], request))
        return "is on a fiber's stack, whose size is not known";
    return has_room(space, idle->registers.value[pm_arch.sp]) ? NULL : "has too little stack left";
}

static gboolean call_on_any_thread(Caller *caller, PmCalls *calls, GError **error)
{
    PmRemoteCall *request = &caller->request;
    gint64 deadline = pm_now() + caller->settings->call_patience;
    g_autoptr(PmIdleThreads) finder = pm_idle_threads_create(request->process);
    g_autoptr(GError) none = NULL;
    g_autofree char *last_reason = NULL;
    while (pm_idle_threads_next(finder, deadline, &request->idle, &none)) {
        const char *hazard = find_hazard(caller->space, request, calls);
        if (!hazard && !request->idle.is_ready)
            continue;
        gint64 began = pm_now();
        PmRemoteCallResult result =
            hazard ? PM_REMOTE_CALL_MISSED : pm_remote_call(request, calls, error);
        caller->base.pause += pm_now() - began;
        if (result != PM_REMOTE_CALL_MISSED)
            return result == PM_REMOTE_CALL_DONE;
        g_free(last_reason);
        last_reason = g_strdup_printf("no thread is safe: thread %d %s", request->idle.tid,
                                      hazard ?: "could not be stopped in its wait");
    }
    return pm_fail(error, PM_ERROR_UNAVAILABLE, "%s", last_reason ?: none->message);
}

static gboolean run(PmCaller *base, PmCalls *calls, GError **error)
{
    Caller *caller = (Caller *)base;
    const PmProcess *process = pm_space_process(caller->space);
    if (process->offline)
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "that takes a call, which a core file cannot make");
    if (!caller->settings->allow_calls)
        return pm_fail(error, PM_ERROR_DENIED,
                       "that takes a call in the process, which --allow-calls permits");
    /* Checking the process last tells an exit or an exec from the failures that they cause. */
    g_autoptr(GError) problem = NULL;
    if (pm_stop_check_allowed(&problem) && pm_process_check_untraced(process, &problem) &&
        (caller->request.process || find_code(caller, &problem)) &&
        call_on_any_thread(caller, calls, &problem))
        return TRUE;
    if (pm_process_check((PmProcess *)process, error))
        g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

PmCaller *pm_caller_create(const PmSamplerSettings *settings, PmSpace *space)
{
    Caller *caller = g_new(Caller, 1);
    *caller = (Caller){{run}, settings, space};
    return &caller->base;
}

void pm_caller_destroy(PmCaller *caller)
{
    g_free(caller);
}
