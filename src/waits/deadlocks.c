#include "waits/deadlocks.h"

#include "base/clock.h"

/* The waiters for a runtime's lock wake now and then, and go back to sleep. */
enum { RUNTIME_LOOKS = 8 };
#define LOOK_GAP (300 * PM_MICROSECOND)

typedef struct {
    PmSpace *space;
    PmThreadIds *ids;
    GPtrArray *edges; /* PmWaitEdge */
} Cycle;

/* `look` stands in for the edge's thread, whose own record must stay as it is. */
static gboolean still_waits(const Cycle *cycle, const PmWaitEdge *edge, PmThread *look)
{
    const PmProcess *process = pm_space_process(cycle->space);
    PmFutexWait now;
    look->descriptor = edge->thread->descriptor;
    look->asleep_at_run = pm_thread_run_count(look, process->task_dir);
    if (look->asleep_at_run == 0 || !pm_thread_read_resting_registers(look, process->task_dir))
        return FALSE;
    /* Where /proc hides the call of a stopped thread, it must be where it was. */
    if (edge->thread->state == PM_STATE_STOPPED && pm_arch.restarts_before_stop &&
        look->registers.value[pm_arch.sp] == edge->thread->registers.value[pm_arch.sp])
        look->rest.call = edge->thread->rest.call;
    if (!pm_futex_wait_of(&look->rest.call, &process->memory, &now))
        return FALSE;
    if (edge->lock.layout == PM_LOCK_OF_RUNTIME)
        return pm_locks_guess(cycle->space, cycle->ids, look, &now).address == edge->lock.address;
    return now.address == edge->futex.address && !now.is_timed;
}

static gboolean is_still_held(const Cycle *cycle, const PmWaitEdge *edge)
{
    if (edge->lock.kind == PM_WAIT_JOIN)
        return TRUE;
    PmLockWords words = pm_lock_read(&edge->lock, &pm_space_process(cycle->space)->memory);
    return pm_locks_holder(cycle->space, cycle->ids, &edge->lock, &words) == edge->holder;
}

static gboolean look_twice(const Cycle *cycle)
{
    const GPtrArray *edges = cycle->edges;
    g_autoptr(GPtrArray) looks = g_ptr_array_new_with_free_func((GDestroyNotify)pm_thread_destroy);
    for (guint i = 0; i < edges->len; i++) {
        const PmWaitEdge *edge = edges->pdata[i];
        g_ptr_array_add(looks, pm_thread_create(edge->thread->tid));
        if (!still_waits(cycle, edge, looks->pdata[i]))
            return FALSE;
    }
    for (guint i = 0; i < edges->len; i++)
        if (!is_still_held(cycle, edges->pdata[i]))
            return FALSE;
    for (guint i = 0; i < edges->len; i++) {
        PmThread *look = looks->pdata[i];
        if (pm_thread_run_count(look, pm_space_process(cycle->space)->task_dir) !=
            look->asleep_at_run)
            return FALSE;
    }
    return TRUE;
}

static gboolean confirm(const Cycle *cycle)
{
    if (pm_space_process(cycle->space)->offline)
        return TRUE;
    int looks = 1;
    for (guint i = 0; i < cycle->edges->len; i++)
        if (((const PmWaitEdge *)cycle->edges->pdata[i])->lock.layout == PM_LOCK_OF_RUNTIME)
            looks = RUNTIME_LOOKS;
    while (!look_twice(cycle)) {
        if (--looks == 0)
            return FALSE;
        pm_sleep(LOOK_GAP);
    }
    return TRUE;
}

/* Leaves in `path` the cycle that `first` leads to, unless an earlier path has. */
static void follow(GHashTable *unvisited, const PmWaitEdge *first, GPtrArray *path)
{
    g_ptr_array_set_size(path, 0);
    const PmThread *thread = first->thread;
    for (void *edge; g_hash_table_steal_extended(unvisited, thread, NULL, &edge);
         thread = ((const PmWaitEdge *)edge)->holder)
        g_ptr_array_add(path, edge);
    guint before = 0;
    while (before < path->len && ((const PmWaitEdge *)path->pdata[before])->thread != thread)
        before++;
    if (before > 0)
        g_ptr_array_remove_range(path, 0, before);
}

void pm_deadlocks_find(PmSpace *space, PmThreadIds *ids, const GArray *edges, GArray *waits)
{
    /* Only a holder can be in a cycle, and most waiters are none. */
    const PmWaitEdge *all = (const PmWaitEdge *)edges->data;
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) unvisited = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < edges->len; i++)
        g_hash_table_add(holders, all[i].holder);
    for (guint i = 0; i < edges->len; i++)
        if (g_hash_table_contains(holders, all[i].thread))
            g_hash_table_insert(unvisited, all[i].thread, (void *)&all[i]);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (guint i = 0, found = 0; i < edges->len && g_hash_table_size(unvisited) > 0; i++) {
        follow(unvisited, &all[i], path);
        if (path->len == 0 || !confirm(&(Cycle){space, ids, path}))
            continue;
        found++;
        for (guint k = 0; k < path->len; k++)
            g_array_index(waits, PmWait, ((const PmWaitEdge *)path->pdata[k])->wait).deadlock =
                found;
    }
}
