#include "profile/wait.h"

static const struct {
    const char *name, *title;
} kinds[PM_WAIT_KINDS] = {
    {"mutex", "mutex"}, {"rwlock", "rwlock"},   {"file_lock", "file lock"},
    {"gil", "GIL"},     {"monitor", "monitor"}, {"condition", "condition variable"},
    {"join", "thread"}, {"futex", "futex"},     {"child", "child process"},
    {"pipe", "pipe"},   {"socket", "socket"},
};

const char *pm_wait_kind_name(PmWaitKind kind)
{
    return kinds[kind].name;
}

const char *pm_wait_kind_title(PmWaitKind kind)
{
    return kinds[kind].title;
}

PmWaitKind pm_wait_kind_of(const char *name)
{
    PmWaitKind kind = 0;
    while (kind < PM_WAIT_KINDS && g_strcmp0(name, kinds[kind].name) != 0)
        kind++;
    return kind;
}

GHashTable *pm_waits_by_tid(const GArray *waits)
{
    GHashTable *by_tid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; waits && i < waits->len; i++) {
        PmWait *wait = &g_array_index(waits, PmWait, i);
        g_hash_table_insert(by_tid, GINT_TO_POINTER(wait->tid), wait);
    }
    return by_tid;
}

GPtrArray *pm_waits_deadlocks(const GArray *waits)
{
    GPtrArray *deadlocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) unlisted = NULL;
    for (guint i = 0; waits && i < waits->len; i++) {
        int tid = g_array_index(waits, PmWait, i).tid;
        if (g_array_index(waits, PmWait, i).deadlock == 0)
            continue;
        unlisted = unlisted ?: pm_waits_by_tid(waits);
        g_autoptr(GPtrArray) cycle = g_ptr_array_new();
        for (void *wait; g_hash_table_steal_extended(unlisted, GINT_TO_POINTER(tid), NULL, &wait);
             tid = ((const PmWait *)wait)->holder_tid)
            g_ptr_array_add(cycle, wait);
        if (cycle->len > 0)
            g_ptr_array_add(deadlocks, g_steal_pointer(&cycle));
    }
    return deadlocks;
}
