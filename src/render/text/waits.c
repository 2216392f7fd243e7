#include "render/text/waits.h"

#include "base/text.h"
#include "base/units.h"
#include "render/text/stack.h"

enum { MOST_LOCKS = 10, MOST_LOGGED_STACKS = 8, MOST_LOGGED_FRAMES = 16 };

PmWaitGraph pm_wait_graph_of(const PmCapture *capture)
{
    PmWaitGraph graph = {capture, g_hash_table_new(NULL, NULL), pm_waits_by_tid(capture->waits),
                         pm_waits_deadlocks(capture->waits)};
    for (guint i = capture->samples->len; i-- > 0;) {
        PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        g_hash_table_insert(graph.samples, GINT_TO_POINTER(sample->tid), sample);
    }
    return graph;
}

void pm_wait_graph_deinit(PmWaitGraph *graph)
{
    g_hash_table_unref(graph->samples);
    g_hash_table_unref(graph->waits);
    g_ptr_array_unref(graph->deadlocks);
}

const PmWait *pm_wait_graph_find(const PmWaitGraph *graph, int tid)
{
    return g_hash_table_lookup(graph->waits, GINT_TO_POINTER(tid));
}

GHashTable *pm_wait_graph_stuck(const PmWaitGraph *graph)
{
    GHashTable *stuck = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    const GArray *waits = graph->capture->waits;
    for (guint i = 0; graph->deadlocks->len > 0 && i < waits->len; i++) {
        const PmWait *wait = &g_array_index(waits, PmWait, i);
        g_ptr_array_set_size(path, 0);
        for (; wait && wait->deadlock == 0 && g_hash_table_add(visited, (void *)wait);
             wait = pm_wait_graph_find(graph, wait->holder_tid))
            g_ptr_array_add(path, GINT_TO_POINTER(wait->tid));
        if (!wait)
            continue;
        g_ptr_array_add(path, GINT_TO_POINTER(wait->tid));
        void *number = GUINT_TO_POINTER(wait->deadlock)
                           ?: g_hash_table_lookup(stuck, GINT_TO_POINTER(wait->tid));
        for (guint k = 0; number && k < path->len; k++)
            g_hash_table_insert(stuck, path->pdata[k], number);
    }
    return stuck;
}

void pm_thread_write_name(GString *out, const PmSample *sample)
{
    pm_text_append_inert(out, sample->name ? sample->name : "");
    g_string_append_printf(out, sample->name ? " (%d)" : "%d", sample->tid);
}

static void write_thread(GString *out, const PmWaitGraph *graph, int tid)
{
    const PmSample *sample = g_hash_table_lookup(graph->samples, GINT_TO_POINTER(tid));
    pm_thread_write_name(out, sample ?: &(PmSample){tid});
}

static void write_holder(GString *out, const PmWaitGraph *graph, const PmWait *wait)
{
    if (wait->holder_pid == graph->capture->origin->pid)
        g_string_append(out, "this process");
    else if (wait->holder_pid != 0)
        pm_thread_write_name(out, &(PmSample){wait->holder_pid, wait->holder_name});
    else
        write_thread(out, graph, wait->holder_tid);
}

static void write_object(GString *out, const PmWait *wait)
{
    gboolean is_told_apart = wait->name || wait->address != 0;
    g_string_append(out, wait->kind == PM_WAIT_GIL ? "the " : is_told_apart ? "" : "a ");
    g_string_append(out, pm_wait_kind_title(wait->kind));
    if (wait->name)
        pm_text_append_inert(g_string_append_c(out, ' '), wait->name);
    if (wait->address != 0 && wait->kind != PM_WAIT_GIL)
        g_string_append_printf(out, wait->name ? " (0x%lx)" : " 0x%lx", wait->address);
    if (wait->peer)
        pm_text_append_inert(g_string_append(out, " to "), wait->peer);
}

void pm_wait_write(GString *out, const PmWaitGraph *graph, const PmWait *wait)
{
    gboolean has_holder = wait->holder_tid != 0 || wait->holder_pid != 0;
    if (wait->kind == PM_WAIT_JOIN || wait->kind == PM_WAIT_CHILD) {
        g_string_append_printf(out, has_holder ? "%s " : "a %s", pm_wait_kind_title(wait->kind));
        if (has_holder)
            write_holder(out, graph, wait);
        g_string_append(out, " to end");
        return;
    }
    write_object(out, wait);
    gboolean is_lock = pm_wait_is_for_lock(wait->kind);
    if (has_holder)
        write_holder(g_string_append(out, is_lock ? ", held by " : ", whose other end is in "),
                     graph, wait);
    else if (is_lock)
        g_string_append(out,
                        wait->has_holder_exited ? ", whose holder has exited" : ", holder unknown");
}

void pm_deadlock_write_cycle(GString *out, const PmWaitGraph *graph, const GPtrArray *cycle)
{
    for (guint i = 0; i < cycle->len; i++) {
        const PmWait *wait = cycle->pdata[i];
        write_thread(g_string_append(out, "  "), graph, wait->tid);
        pm_wait_write(g_string_append(out, " waits for "), graph, wait);
        g_string_append_c(out, '\n');
    }
}

char *pm_deadlock_message(const PmCapture *capture, const GPtrArray *cycle)
{
    g_auto(PmWaitGraph) graph = pm_wait_graph_of(capture);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "deadlock in process %d, ", capture->origin->pid);
    pm_text_append_inert(out, capture->origin->program);
    pm_deadlock_write_cycle(g_string_append(out, ":\n"), &graph, cycle);
    for (guint i = 0; i < MIN(cycle->len, MOST_LOGGED_STACKS); i++) {
        const PmSample *sample = g_hash_table_lookup(
            graph.samples, GINT_TO_POINTER(((const PmWait *)cycle->pdata[i])->tid));
        PmStack top = {sample->stack->frames, MIN(sample->stack->depth, MOST_LOGGED_FRAMES), TRUE};
        pm_thread_write_name(out, sample);
        pm_stack_write_text(g_string_append(out, ":\n"), &top);
    }
    return g_string_free(g_string_truncate(out, out->len - 1), FALSE);
}

typedef struct {
    char *text;
    guint waiters;
} Lock;

static void lock_destroy(void *data)
{
    g_autofree Lock *lock = data;
    g_free(lock->text);
}

static int compare_locks(const void *left, const void *right)
{
    const Lock *a = *(Lock *const *)left, *b = *(Lock *const *)right;
    return PM_COMPARE(b->waiters, a->waiters) ?: g_strcmp0(a->text, b->text);
}

void pm_wait_graph_write_locks(GString *out, const PmWaitGraph *graph)
{
    g_autoptr(GPtrArray) locks = g_ptr_array_new_with_free_func(lock_destroy);
    g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) text = g_string_new(NULL);
    const GArray *waits = graph->capture->waits;
    for (guint i = 0; waits && i < waits->len; i++) {
        const PmWait *wait = &g_array_index(waits, PmWait, i);
        if (!pm_wait_is_for_lock(wait->kind))
            continue;
        pm_wait_write(g_string_truncate(text, 0), graph, wait);
        Lock *lock = g_hash_table_lookup(by_text, text->str);
        if (!lock) {
            lock = g_memdup2(&(Lock){g_strdup(text->str)}, sizeof *lock);
            g_ptr_array_add(locks, lock);
            g_hash_table_insert(by_text, lock->text, lock);
        }
        lock->waiters++;
    }
    g_ptr_array_sort(locks, compare_locks);
    g_string_append(out, locks->len > 0 ? "\nContended locks:\n" : "");
    for (guint i = 0; i < MIN(locks->len, MOST_LOCKS); i++) {
        const Lock *lock = locks->pdata[i];
        g_string_append_printf(out, "  %u waiter%s for %s\n", lock->waiters,
                               pm_plural(lock->waiters), lock->text);
    }
    if (locks->len > MOST_LOCKS)
        g_string_append_printf(out, "  and %u more\n", locks->len - MOST_LOCKS);
}
