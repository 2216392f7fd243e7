#include "runtime/hotspot/flow.h"

#include "arch/arch.h"

enum { MAX_INSTRUCTIONS = 512, MAX_SLOW_PATH = 24, MAX_JUMPS = 32 };

typedef struct {
    const PmHotspotScopeReader *reader;
    guint64 origin, at;
    guint64 jumps[MAX_JUMPS]; /* the targets of those that were followed */
    guint jump_count;
    guint64 loop_exit; /* the furthest target of a branch that was passed */
    PmHotspotFlow flow;
} Path;

static gboolean is_within(const PmHotspotScopeReader *reader, guint64 address)
{
    return address >= reader->blob->code.start && address < reader->blob->code.end;
}

/*
 * A failed check of a null, a range or a type branches to a call of the VM. That may lie far away,
 * but its scope is that of the check.
 */
static guint32 find_slow_path(const PmHotspotScopeReader *reader, guint64 at)
{
    PmInstruction next;
    for (int i = 0;
         i < MAX_SLOW_PATH && is_within(reader, at) && pm_arch_decode(reader->memory, at, &next);
         i++) {
        at = next.operation == PM_OP_JUMP ? next.target : at + next.size;
        if (next.operation == PM_OP_CALL)
            return pm_hotspot_scope_at(reader, at);
        if (next.operation != PM_OP_OTHER && next.operation != PM_OP_JUMP)
            break;
    }
    return 0;
}

/* Each of these returns whether the path goes on. */

static gboolean end_with(Path *path, PmFlowEnd end)
{
    path->flow.end = end;
    return FALSE;
}

static gboolean take_jump(Path *path, guint64 target)
{
    if (target == 0)
        return end_with(path, PM_FLOW_COMPUTED_JUMP);
    if (!is_within(path->reader, target))
        return end_with(path, PM_FLOW_RETURN);
    for (guint i = 0; i < path->jump_count; i++)
        if (path->jumps[i] == target) {
            path->flow.left_loop = TRUE;
            path->at = path->loop_exit;
            path->loop_exit = 0;
            return TRUE;
        }
    if (path->jump_count == MAX_JUMPS)
        return FALSE;
    path->at = path->jumps[path->jump_count++] = target;
    return TRUE;
}

static gboolean pass_branch(Path *path, guint64 target)
{
    if (target < path->at) {
        path->flow.left_loop |= target <= path->origin;
        return TRUE;
    }
    path->loop_exit = MAX(path->loop_exit, target);
    path->flow.scope = find_slow_path(path->reader, target);
    return path->flow.scope == 0 || end_with(path, PM_FLOW_SAFEPOINT);
}

static void track_stack(PmHotspotFlow *flow, const PmInstruction *next)
{
    gint64 amount = next->operation == PM_OP_GROW ? next->amount : 0;
    gboolean is_load = pm_arch.link < 0 ? amount < 0 : !next->is_store;
    if (next->moves_link && flow->link == PM_LINK_UNTOUCHED)
        flow->link = is_load ? PM_LINK_RESTORED : PM_LINK_UNSAVED;
    if (next->moves_link && is_load)
        flow->link_offset = flow->released + next->link_offset;
    /* What lies below the first stack pointer is yet to be saved. */
    if (next->moves_fp && is_load && flow->link != PM_LINK_UNSAVED &&
        flow->released + next->fp_offset >= 0) {
        flow->restores_fp = TRUE;
        flow->fp_offset = flow->released + next->fp_offset;
    }
    flow->released -= amount;
}

static gboolean pass(Path *path, const PmInstruction *next)
{
    path->at += next->size;
    track_stack(&path->flow, next);
    if (next->sets_fp) {
        path->flow.released += next->amount;
        return end_with(path, PM_FLOW_SETS_FP);
    }
    switch (next->operation) {
    case PM_OP_RETURN:
        return end_with(path, PM_FLOW_RETURN);
    case PM_OP_SET_SP:
        return end_with(path, PM_FLOW_SETS_SP);
    case PM_OP_JUMP:
        return take_jump(path, next->target);
    case PM_OP_BRANCH:
        return pass_branch(path, next->target);
    default:
        return next->operation != PM_OP_DEAD_END;
    }
}

PmHotspotFlow pm_hotspot_flow_follow(const PmHotspotScopeReader *reader, guint64 pc)
{
    Path path = {reader, pc, pc};
    PmInstruction next = {0};
    for (int i = 0; i < MAX_INSTRUCTIONS && is_within(reader, path.at); i++) {
        if ((path.flow.scope = pm_hotspot_scope_at(reader, path.at)) != 0) {
            /* A loop's own poll can lie just after it. */
            path.flow.left_loop &= next.operation == PM_OP_CALL;
            path.flow.end = PM_FLOW_SAFEPOINT;
            break;
        }
        if (!pm_arch_decode(reader->memory, path.at, &next) || !pass(&path, &next))
            break;
    }
    return path.flow;
}
