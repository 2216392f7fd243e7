#include "sampler/engines.h"

#include "base/error.h"
#include "base/log.h"
#include "capture/stack_copier.h"
#include "gdb/attach.h"
#include "gdb/offline.h"
#include "runtime/runtime.h"
#include "unwind/adopt.h"

enum { MAX_RETAKES = 5, GO_REACH = 128 << 10 };

/* Every engine ends here. The walk stays as it is, since GDB may yet need it. */
static void set_stack(const PmEngineInput *input, PmThread *thread, const PmWalk *walk)
{
    g_autoptr(GArray) sites = g_array_copy(walk->sites);
    PmMerge merge = {thread, sites, input->settings->native_frames, walk->complete};
    pm_runtime_merge(input->space, &merge);
    thread->holds_gil = merge.holds_gil;
    thread->stack =
        pm_frames_name(input->space, input->pool, thread->kernel_stack, sites, merge.complete);
}

/* A stack that overflowed has its pointer in the guard below it, which a core may not have. */
static void copy_from_core(const PmEngineInput *input, PmThread *thread)
{
    PmSpace *space = input->space;
    PmStackCopier copier = {pm_space_process(space), pm_space_maps(space), thread};
    guint64 sp = thread->registers.value[pm_arch.sp];
    const PmMapping *stack = pm_maps_at_or_after(copier.maps, sp);
    if (stack && !stack->writable)
        stack = pm_maps_at_or_after(copier.maps, stack->end);
    pm_stack_copier_stage(&copier, stack ? MAX(sp, stack->start) : sp, 0);
    pm_stack_copier_commit(&copier);
    PmRuntime *runtime = pm_runtime_of(space);
    PmStager *stagers[] = {runtime->type->stage ? &runtime->stager : NULL,
                           input->goroutines ? pm_goroutine_copier_stager(input->goroutines)
                                             : NULL};
    PmStagedThread staged = {thread->tid, &thread->registers, thread->descriptor.thread_pointer,
                             &thread->regions[PM_REGION_IN_USE]};
    for (gsize i = 0; i < G_N_ELEMENTS(stagers); i++) {
        if (!stagers[i])
            continue;
        stagers[i]->stage(stagers[i], &staged);
        stagers[i]->commit(stagers[i], thread);
    }
}

void pm_engine_find_go(PmEngineInput *input, guint64 address)
{
    const PmModule *module = input->goroutines ? NULL : pm_space_module(input->space, address);
    if (!module || module->mapping.start == input->searched_for_go)
        return;
    input->searched_for_go = module->mapping.start;
    input->goroutines = pm_goroutine_copier_create(input->space, module);
    if (input->goroutines && input->snapshot)
        pm_snapshot_add_stager(input->snapshot, pm_goroutine_copier_stager(input->goroutines));
}

/* Whether another copy would hold what the walk lacked. Go may turn up in a library. */
static gboolean can_copy_more(PmEngineInput *input, PmThread *thread, const PmWalk *walk)
{
    if (!walk->complete && walk->go_address != 0 && !thread->goroutine.has_layout) {
        pm_engine_find_go(input, walk->go_address);
        if (input->goroutines)
            return TRUE;
    }
    return walk->missed != 0 &&
           pm_stack_copier_extend(pm_space_maps(input->space), thread, walk->missed);
}

static gboolean retake(const PmEngineInput *input, PmThread *thread)
{
    if (input->snapshot)
        return pm_snapshot_retake(input->snapshot, pm_space_maps(input->space), thread);
    copy_from_core(input, thread);
    return TRUE;
}

static void unwind_natively(PmEngineInput *input, PmThread *thread, gboolean *has_new_maps,
                            PmWalk *walk)
{
    for (int retakes = 0;; retakes++) {
        pm_walk_thread(input->space, thread, walk);
        /* A library may have been loaded between reading the map and copying the stack. */
        if (!walk->complete && !*has_new_maps) {
            *has_new_maps = TRUE;
            pm_space_refresh(input->space, NULL);
            pm_walk_thread(input->space, thread, walk);
        }
        if (retakes == MAX_RETAKES || !can_copy_more(input, thread, walk) || !retake(input, thread))
            break;
    }
    set_stack(input, thread, walk);
}

/* A whole stack of GDB's replaces the native one, if it is by tables alone or that one is cut. */
static gboolean adopt_from_gdb(const PmEngineInput *input, const GPtrArray *threads,
                               PmGdbBatch *batch)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) frames = pm_gdb_batch_run(batch, &error);
    if (!frames) {
        pm_log_once("%s; the native engine finished the capture", error->message);
        return FALSE;
    }
    g_auto(PmWalk) walk = {0};
    for (guint i = 0; i < threads->len; i++) {
        PmThread *thread = threads->pdata[i];
        const GArray *found = g_hash_table_lookup(frames, GINT_TO_POINTER(thread->tid));
        if (!found)
            continue;
        pm_walk_adopt(input->space, found, &walk);
        if (walk.complete && (walk.by_tables || (thread->stack && !thread->stack->complete)))
            set_stack(input, thread, &walk);
    }
    return TRUE;
}

static void finish_waits(const PmEngineInput *input, PmCapture *capture)
{
    if (input->waits)
        capture->waits = pm_wait_reader_finish(input->waits, input->settings->finds_peers);
}

static void unwind_holders(const PmEngineInput *input, const GPtrArray *holders)
{
    g_auto(PmWalk) walk = {0};
    for (guint i = 0; i < holders->len; i++) {
        PmThread *holder = holders->pdata[i];
        if (!holder->copied)
            continue;
        pm_walk_thread(input->space, holder, &walk);
        set_stack(input, holder, &walk);
    }
}

static gboolean unwind_copies(PmEngineInput *input, const GPtrArray *threads, PmCapture *capture,
                              GError **error)
{
    if (input->waits)
        unwind_holders(input, pm_wait_reader_find_holders(input->waits, threads));
    g_autoptr(PmGdbBatch) batch = input->settings->engine == PM_ENGINE_GDB
                                      ? pm_gdb_batch_create(&input->settings->gdb, input->space)
                                      : NULL;
    g_auto(PmWalk) walk = {0};
    gboolean has_new_maps = FALSE;
    for (guint i = 0; i < threads->len; i++) {
        PmThread *thread = threads->pdata[i];
        if (thread->copied) {
            unwind_natively(input, thread, &has_new_maps, &walk);
            if (!batch || !pm_gdb_batch_add(batch, thread, &walk))
                pm_thread_drop_copy(thread);
        }
        capture->pause = MAX(capture->pause, thread->pause);
        capture->stops += thread->pause > 0;
    }
    if (!pm_space_confirm(input->space, error))
        return FALSE;
    if (input->snapshot && pm_space_has_newer_file(input->space, capture->time_us)) {
        for (guint i = 0; i < threads->len; i++)
            pm_thread_forget(threads->pdata[i]);
        return pm_fail(error, PM_ERROR_UNAVAILABLE,
                       "a library of process %d was written over during the capture",
                       pm_space_process(input->space)->pid);
    }
    capture->engine = batch && adopt_from_gdb(input, threads, batch) ? "gdb" : "native";
    for (guint i = 0; i < threads->len; i++)
        pm_thread_drop_copy(threads->pdata[i]);
    finish_waits(input, capture);
    return TRUE;
}

gboolean pm_engine_run_on_core(PmEngineInput *input, const GPtrArray *threads, PmCapture *capture,
                               GError **error)
{
    for (guint i = 0; i < threads->len; i++)
        copy_from_core(input, threads->pdata[i]);
    return unwind_copies(input, threads, capture, error);
}

/*
 * GDB cannot cross a runtime's frames, so the native unwinder gets copies of such stacks, with no
 * second chance to copy more. Go's lie in its heap, which must not be copied during the pause.
 */
static gsize held_reach(const PmEngineInput *input)
{
    if (pm_runtime_of(input->space)->state)
        return PM_MAX_STACK_BYTES;
    return input->goroutines ? GO_REACH : 0;
}

static void read_while_held(void *data)
{
    const PmEngineInput *input = data;
    pm_snapshot_read_held(input->snapshot, pm_space_maps(input->space), held_reach(input));
}

static void adopt_or_unwind(const PmEngineInput *input, PmThread *thread, const GArray *frames)
{
    g_auto(PmWalk) adopted = {0};
    g_auto(PmWalk) own = {0};
    pm_walk_adopt(input->space, frames, &adopted);
    if (thread->regions[PM_REGION_IN_USE].size > 0 && !(adopted.complete && adopted.by_tables))
        pm_walk_thread(input->space, thread, &own);
    set_stack(input, thread, own.complete ? &own : &adopted);
}

static gboolean run_attached(const PmEngineInput *input, PmCapture *capture, GError **error)
{
    if (!pm_snapshot_list(input->snapshot, error))
        return FALSE;
    if (input->waits)
        pm_wait_reader_find_holders(input->waits, pm_snapshot_threads(input->snapshot));
    PmGdbCallback callback = {held_reach(input) > 0 || input->has_tags ? read_while_held : NULL,
                              (void *)input};
    g_autoptr(GHashTable) frames =
        pm_gdb_attach(&input->settings->gdb, input->space, &callback, &capture->pause, error);
    if (!frames || !pm_snapshot_check(input->snapshot, error))
        return FALSE;
    gboolean is_late = callback.run && !callback.was_in_time;
    if (is_late && input->has_tags)
        pm_log_once("GDB let process %d go before its threads' experiments were read, so a capture "
                    "has none of them.\nFix: give --engine gdb.",
                    pm_space_process(input->space)->pid);
    const GPtrArray *threads = pm_snapshot_threads(input->snapshot);
    for (guint i = 0; i < threads->len; i++) {
        PmThread *thread = threads->pdata[i];
        int tid = input->settings->gdb.is_targets ? pm_inner_id(thread->tid) : thread->tid;
        const GArray *found = g_hash_table_lookup(frames, GINT_TO_POINTER(tid));
        if (is_late) {
            pm_thread_forget(thread);
            pm_thread_drop_copy(thread);
        }
        if (found)
            adopt_or_unwind(input, thread, found);
        pm_thread_drop_copy(thread);
    }
    capture->engine = "attach";
    finish_waits(input, capture);
    return TRUE;
}

gboolean pm_engine_run(PmEngineInput *input, PmCapture *capture, GError **error)
{
    if (input->settings->engine == PM_ENGINE_ATTACH)
        return run_attached(input, capture, error);
    return pm_snapshot_take(input->snapshot, pm_space_maps(input->space), error) &&
           unwind_copies(input, pm_snapshot_threads(input->snapshot), capture, error);
}
