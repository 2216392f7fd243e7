#include "unwind/shape.h"

enum { MAX_INSTRUCTIONS = 4096, WORD = 8 };

/* Positions count from the stack pointer where the search began, so a push makes them negative. */
typedef struct {
    guint64 address;
    gint64 sp, fp_at, link_at;
    gboolean exact, uses_fp;
    guint calls; /* passed on the way here */
} Path;

typedef struct {
    const PmMemory *code;
    guint64 goal; /* 0 when looking for returns */
    GArray *paths;
    GHashTable *visited;
    PmShapes *result;
} Search;

static gint64 pushed_by_call(void)
{
    return pm_arch.link < 0 ? WORD : 0;
}

static gint64 shifted(gint64 position, gint64 by)
{
    return position == PM_NOT_SAVED ? position : position + by;
}

static void reach_goal(Search *search, const Path *path)
{
    search->result->uses_fp = path->uses_fp;
    search->result->shapes[search->result->count++] = (PmShape){
        .size = pushed_by_call() - path->sp,
        .return_offset = shifted(pm_arch.link < 0 ? 0 : path->link_at, -path->sp),
        .fp_offset = shifted(path->fp_at, -path->sp),
        .exact = path->exact,
    };
}

static void reach_return(Search *search, const Path *path)
{
    PmShapes *result = search->result;
    PmShape shape = {path->sp + pushed_by_call(), pm_arch.link < 0 ? path->sp : path->link_at,
                     path->fp_at, TRUE};
    for (guint i = 0; i < result->count; i++)
        if (result->shapes[i].size == shape.size)
            return;
    if (path->sp >= 0 && result->count < PM_MAX_SHAPES)
        result->shapes[result->count++] = shape;
}

static void note_slot(const Search *search, gint64 *slot, gint64 position, gboolean is_release)
{
    if (search->goal == 0) {
        /* What lies below the first stack pointer is yet to be saved. */
        if (position >= 0)
            *slot = position;
    } else if (*slot == PM_NOT_SAVED && !is_release) {
        *slot = position;
    } else if (*slot == position && is_release) {
        *slot = PM_NOT_SAVED;
    }
}

static void track_stack(const Search *search, const PmInstruction *instruction, Path *path)
{
    gint64 amount = instruction->operation == PM_OP_GROW ? instruction->amount : 0;
    gint64 lower = MIN(path->sp, path->sp - amount);
    path->sp -= amount;
    if (instruction->moves_fp)
        note_slot(search, &path->fp_at, lower + instruction->fp_offset, amount < 0);
    if (instruction->moves_link)
        note_slot(search, &path->link_at, lower + instruction->link_offset, amount < 0);
    path->uses_fp = (path->uses_fp || instruction->sets_fp) && path->fp_at != PM_NOT_SAVED;
}

static void fork_path(Search *search, Path path, guint64 address)
{
    path.address = address;
    g_array_append_val(search->paths, path);
}

/* Returns whether the path goes straight on. */
static gboolean track_flow(Search *search, const PmInstruction *instruction, Path *path)
{
    switch (instruction->operation) {
    case PM_OP_SET_SP:
        path->exact = FALSE;
        search->result->uses_fp |= search->goal == 0 && search->result->count == 0;
        return search->goal != 0;
    case PM_OP_CALL:
        path->calls++;
        fork_path(search, *path, path->address);
        return FALSE;
    case PM_OP_BRANCH:
        fork_path(search, *path, instruction->target);
        return TRUE;
    case PM_OP_JUMP:
        if (instruction->target != 0)
            fork_path(search, *path, instruction->target);
        else if (instruction->slot != 0 && search->goal == 0)
            reach_return(search, path); /* a tail call into another module */
        else
            search->result->lost_track = TRUE;
        return FALSE;
    case PM_OP_RETURN:
        if (search->goal == 0)
            reach_return(search, path);
        return FALSE;
    default:
        return instruction->operation != PM_OP_DEAD_END;
    }
}

static void follow(Search *search, Path path)
{
    PmInstruction instruction;
    do {
        if (search->goal != 0 && path.address == search->goal) {
            reach_goal(search, &path);
            return;
        }
        if (g_hash_table_size(search->visited) >= MAX_INSTRUCTIONS) {
            search->result->lost_track = TRUE;
            return;
        }
        if (!g_hash_table_add(search->visited, GSIZE_TO_POINTER(path.address)) ||
            !pm_arch_decode(search->code, path.address, &instruction))
            return;
        path.address += instruction.size;
        track_stack(search, &instruction, &path);
    } while (track_flow(search, &instruction, &path));
}

/* Any call may be one that never returns, so the path with the fewest is the most credible. */
static Path take_most_credible(GArray *paths)
{
    guint best = 0;
    for (guint i = 1; i < paths->len; i++)
        if (g_array_index(paths, Path, i).calls < g_array_index(paths, Path, best).calls)
            best = i;
    Path path = g_array_index(paths, Path, best);
    g_array_remove_index_fast(paths, best);
    return path;
}

static void explore(const PmMemory *code, guint64 start, guint64 goal, PmShapes *result)
{
    g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(Path));
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    Search search = {code, goal, paths, visited, result};
    *result = (PmShapes){0};
    fork_path(&search, (Path){.fp_at = PM_NOT_SAVED, .link_at = PM_NOT_SAVED, .exact = TRUE},
              start);
    while (paths->len > 0 && result->count < (goal != 0 ? 1 : PM_MAX_SHAPES))
        follow(&search, take_most_credible(paths));
}

void pm_shapes_from_entry(const PmMemory *code, guint64 entry, guint64 pc, PmShapes *result)
{
    explore(code, entry, pc, result);
}

void pm_shapes_to_return(const PmMemory *code, guint64 pc, PmShapes *result)
{
    explore(code, pc, 0, result);
}
