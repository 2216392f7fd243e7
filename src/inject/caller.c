#include "inject/caller.h"

#include "base/clock.h"
#include "base/error.h"
#include "inject/remote_call.h"
#include "capture/stop.h"
#include "capture/thread.h"
#include "heap/allocator/allocator.h"
#include "proc/attach_refusal.h"
#include "unwind/walk.h"

#include <sys/resource.h>
#include <unistd.h>

#define TIME_LIMIT (5 * PM_SECOND)

typedef struct {
    PmCaller base;
    const PmSamplerSettings *settings;
    PmSpace *space;
    PmLoan loan; /* its process is NULL until the code has been found */
} Caller;

static gboolean find_code(Caller *caller, GError **error)
{
    PmSpace *space = caller->space;
    const PmProcess *process = pm_space_process(space);
    const PmModule *libc = pm_space_libc(space) ?: pm_space_module(space, process->entry_point);
    PmLoan loan = {process, .errno_location = pm_heap_find_function(libc, "__errno_location"),
                   .time_limit = TIME_LIMIT};
    if (loan.errno_location == 0)
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "its C library has no symbol for errno");
    if (!pm_detour_find_code(pm_space_code(space), libc->mapping.start, libc->mapping.end,
                             &loan.code, error))
        return FALSE;
    if (!pm_detour_check_code(&process->memory, &loan.code))
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "its C library has been patched in memory");
    caller->loan = loan;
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
        return stack->end - sp + PM_DETOUR_STACK < limit.rlim_cur;
    g_autofree void *room = g_malloc(PM_DETOUR_STACK);
    return sp - stack->start >= PM_DETOUR_STACK &&
           pm_memory_read(&process->memory, sp - PM_DETOUR_STACK, room, PM_DETOUR_STACK);
}

/* A fiber's stack has live data below it, and may even be part of the thread's own. */
static gboolean is_own_stack(PmSpace *space, const PmSite *root, PmLoan *loan)
{
    const PmModule *module = pm_space_module(space, root->address);
    const PmMapping *stack =
        pm_maps_find(pm_space_maps(space), loan->parked.registers.value[pm_arch.sp]);
    if (root->is_planted || !module || !stack)
        return FALSE;
    /* The C library starts the other threads, and puts their descriptors atop their stacks. */
    loan->stack_end = g_str_equal(stack->path, "[stack]") ? 0 : stack->end;
    const PmModule *libc = pm_space_libc(space);
    return loan->stack_end == 0 ||
           (loan->parked.tid != loan->process->pid &&
            (!libc || module == libc || module == pm_space_library(space, "libpthread")));
}

/* Returns what speaks against the thread, or NULL. */
static const char *find_objection(PmSpace *space, PmLoan *loan, const PmCalls *calls)
{
    const PmProcess *process = loan->process;
    const PmParked *parked = &loan->parked;
    const PmModule *library = pm_space_module(space, calls->call[0].function);
    gboolean is_library = library != pm_space_module(space, process->entry_point);
    PmThread thread = {.tid = parked->tid};
    if (pm_thread_read_stat(&thread, process->task_dir, &(PmStat){0}) &&
        (thread.run.state == PM_STATE_STOPPED || thread.run.state == PM_STATE_BLOCKED))
        return "is stopped or blocked";
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(space, &process->memory, &parked->registers, &walk);
    const PmSite *sites = (const PmSite *)walk.sites->data;
    for (guint i = 0; i < walk.sites->len; i++) {
        if (sites[i].is_signal_frame)
            return "is in a signal handler, which may have interrupted the allocator";
        if (is_library && pm_space_module(space, sites[i].address) == library)
            return "is inside the allocator";
    }
    if (!walk.complete)
        return "has a stack that cannot be followed to its root";
    if (!is_own_stack(space, &sites[walk.sites->len - 1], loan))
        return "is on a fiber's stack, whose size is not known";
    return has_room(space, parked->registers.value[pm_arch.sp]) ? NULL
                                                                : "has too little stack left";
}

static gboolean borrow_any(Caller *caller, PmCalls *calls, GError **error)
{
    PmLoan *loan = &caller->loan;
    gint64 deadline = pm_now() + caller->settings->call_patience;
    g_autoptr(PmParking) parking = pm_parking_create(loan->process);
    g_autoptr(GError) none = NULL;
    g_autofree char *last = NULL;
    while (pm_parking_next(parking, deadline, &loan->parked, &none)) {
        const char *objection = find_objection(caller->space, loan, calls);
        if (!objection && !loan->parked.is_ready)
            continue;
        gint64 began = pm_now();
        PmBorrowResult result = objection ? PM_BORROW_MISSED : pm_borrow(loan, calls, error);
        caller->base.borrowed += pm_now() - began;
        if (result != PM_BORROW_MISSED)
            return result == PM_BORROW_DONE;
        g_free(last);
        last = g_strdup_printf("no thread is safe: thread %d %s", loan->parked.tid,
                               objection ?: "could not be stopped in its wait");
    }
    return pm_fail(error, PM_ERROR_UNAVAILABLE, "%s", last ?: none->message);
}

static gboolean run(PmCaller *base, PmCalls *calls, GError **error)
{
    Caller *caller = (Caller *)base;
    const PmProcess *process = pm_space_process(caller->space);
    if (process->remains)
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "that takes a call, which a core file cannot make");
    if (!caller->settings->allow_calls)
        return pm_fail(error, PM_ERROR_DENIED,
                       "that takes a call in the process, which --allow-calls permits");
    /* Checking the program last tells an exit or an exec from the failures that they cause. */
    g_autoptr(GError) problem = NULL;
    if (pm_stop_check_allowed(&problem) && pm_refusal_check_untraced(process, &problem) &&
        (caller->loan.process || find_code(caller, &problem)) &&
        borrow_any(caller, calls, &problem))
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
