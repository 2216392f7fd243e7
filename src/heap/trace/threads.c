#include "heap/trace/threads.h"

enum { OWN_ROWS = 1000, MOST_ROWS = 2000, LONGEST_NAME = 15 };

void pm_traced_threads_init(PmTracedThreads *threads, PmTrace *trace, PmPool *pool)
{
    g_autofree char *file = g_path_get_basename(trace->program);
    g_autofree char *name = g_strndup(file, LONGEST_NAME);
    *threads = (PmTracedThreads){trace, pm_pool_text(pool, name),
                                 g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                 g_hash_table_new(NULL, NULL)};
}

void pm_traced_threads_deinit(PmTracedThreads *threads)
{
    g_hash_table_unref(threads->by_tid);
    g_hash_table_unref(threads->shared_rows);
}

PmTracedThread *pm_traced_thread(PmTracedThreads *threads, int tid)
{
    if (!threads->last || threads->last->tid != tid)
        threads->last = g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
    if (!threads->last) {
        threads->last =
            g_memdup2(&(PmTracedThread){tid, threads->first_name}, sizeof(PmTracedThread));
        g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), threads->last);
    }
    return threads->last;
}

void pm_traced_thread_renew(PmTracedThreads *threads, PmTracedThread *thread)
{
    thread->name = threads->first_name;
    thread->row = 0;
}

void pm_traced_thread_rename(PmTracedThreads *threads, PmTracedThread *thread, const char *name)
{
    thread->name = name;
    if (thread->row > OWN_ROWS)
        thread->row = 0;
    else if (thread->row > 0)
        g_array_index(threads->trace->threads, PmTraceThread, thread->row - 1).name = name;
}

guint pm_traced_thread_row(PmTracedThreads *threads, PmTracedThread *thread)
{
    if (thread->row > 0)
        return thread->row - 1;
    GArray *rows = threads->trace->threads;
    gboolean is_own = rows->len < OWN_ROWS;
    const char *name = rows->len < MOST_ROWS ? thread->name : "[others]";
    thread->row = GPOINTER_TO_UINT(g_hash_table_lookup(threads->shared_rows, thread->name)
                                       ?: g_hash_table_lookup(threads->shared_rows, name));
    if (thread->row == 0) {
        g_array_append_val(rows, ((PmTraceThread){is_own ? thread->tid : 0, name}));
        thread->row = rows->len;
        if (!is_own)
            g_hash_table_insert(threads->shared_rows, (void *)name, GUINT_TO_POINTER(rows->len));
    }
    return thread->row - 1;
}
