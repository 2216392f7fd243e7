#include "waits/thread_ids.h"

#include <string.h>

/* Of glibc's struct pthread, with room to grow. */
enum { DESCRIPTOR_BYTES = 2560, SEARCH_BYTES = 16 << 20 };

void pm_thread_ids_init(PmThreadIds *ids, const PmProcess *process)
{
    g_autoptr(GString) status = process->offline ? NULL : pm_process_read_file(process, "status");
    const char *all = status ? pm_status_field(status->str, "NSpid") : NULL;
    *ids = (PmThreadIds){process, .has_own_namespace = all && all[strcspn(all, "\t\n")] == '\t'};
}

void pm_thread_ids_reset(PmThreadIds *ids, const GPtrArray *threads)
{
    g_clear_pointer(&ids->by_id, g_hash_table_unref);
    ids->threads = threads;
    ids->indexed = 0;
}

/* A core that was taken from the host has the host's IDs. */
static int id_in_core(const PmThreadIds *ids, const PmThread *thread)
{
    guint64 pointer = thread->descriptor.thread_pointer;
    int id = 0;
    const PmMemory *memory = &ids->process->memory;
    guint64 at = pointer + pm_arch.tls.id_at[PM_LIBC_GLIBC];
    /* Below the pointer, its size varies. The list of robust mutexes is the first self-reference.
     */
    if (pm_arch.tls.gap != 0)
        for (at = pointer - DESCRIPTOR_BYTES;
             at < pointer &&
             pm_memory_word(memory, at + PM_ID_TO_ROBUST_HEAD) != at + PM_ID_TO_ROBUST_HEAD;)
            at += 2 * sizeof at;
    if (pointer != 0 && at != pointer)
        pm_memory_read(memory, at, &id, sizeof id);
    return id > 0 ? id : thread->tid;
}

int pm_thread_ids_inner(const PmThreadIds *ids, PmThread *thread)
{
    if (thread->descriptor.inner_id == 0)
        thread->descriptor.inner_id = ids->process->offline    ? id_in_core(ids, thread)
                                      : ids->has_own_namespace ? pm_inner_id(thread->tid)
                                                               : thread->tid;
    return thread->descriptor.inner_id;
}

/* To learn an ID may take a read in /proc, so it goes no further than it must. */
PmThread *pm_thread_ids_find(PmThreadIds *ids, int inner_id)
{
    ids->by_id = ids->by_id ?: g_hash_table_new(NULL, NULL);
    PmThread *found = g_hash_table_lookup(ids->by_id, GINT_TO_POINTER(inner_id));
    while (!found && inner_id > 0 && ids->indexed < ids->threads->len) {
        PmThread *thread = ids->threads->pdata[ids->indexed++];
        int id = pm_thread_ids_inner(ids, thread);
        g_hash_table_insert(ids->by_id, GINT_TO_POINTER(id), thread);
        found = id == inner_id ? thread : NULL;
    }
    return found;
}

static gboolean is_in_descriptor(guint64 thread_pointer, guint64 address)
{
    guint64 start = thread_pointer - (pm_arch.tls.gap != 0 ? DESCRIPTOR_BYTES : 0);
    return thread_pointer != 0 && address - start < DESCRIPTOR_BYTES;
}

PmThread *pm_thread_ids_find_pthread(const PmThreadIds *ids, guint64 pthread)
{
    for (guint i = 0; i < ids->threads->len; i++) {
        PmThread *thread = ids->threads->pdata[i];
        if (is_in_descriptor(thread->descriptor.thread_pointer, pthread))
            return thread;
    }
    return NULL;
}

static guint64 stack_pointer(const PmThread *thread)
{
    return thread->registers.value[pm_arch.sp];
}

static gboolean describes(const PmThreadIds *ids, const PmMaps *maps, PmThread *thread,
                          guint64 address)
{
    PmDescriptorSearch search = {ids->process, maps, SEARCH_BYTES};
    return thread &&
           is_in_descriptor(ids->process->offline
                                ? thread->descriptor.thread_pointer
                                : pm_descriptor_find(&search, thread->tid, stack_pointer(thread),
                                                     &thread->descriptor),
                            address);
}

/* A descriptor lies above its thread's stack, but for that of the first thread. */
PmThread *pm_thread_ids_find_described(PmThreadIds *ids, const PmMaps *maps, guint64 address,
                                       int likely_id)
{
    const PmMapping *mapping = pm_maps_find(maps, address);
    PmThread *below = NULL;
    for (guint i = 0; mapping && i < ids->threads->len; i++) {
        PmThread *thread = ids->threads->pdata[i];
        guint64 sp = stack_pointer(thread);
        if (sp >= mapping->start && sp < address && (!below || sp > stack_pointer(below)))
            below = thread;
    }
    PmThread *candidate = below ?: pm_thread_ids_find(ids, likely_id) ?: ids->threads->pdata[0];
    return describes(ids, maps, candidate, address) ? candidate : NULL;
}

gboolean pm_thread_ids_is_gone(PmThreadIds *ids, int inner_id)
{
    if (pm_thread_ids_find(ids, inner_id))
        return FALSE;
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    if (!ids->process->offline && !pm_list_ids(ids->process->task_dir, tids))
        return FALSE;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ids->threads->len; i++)
        g_hash_table_add(listed, GINT_TO_POINTER(((PmThread *)ids->threads->pdata[i])->tid));
    for (guint i = 0; i < tids->len; i++) {
        int tid = g_array_index(tids, int, i);
        PmStat stat;
        if (!g_hash_table_contains(listed, GINT_TO_POINTER(tid)) && pm_inner_id(tid) == inner_id &&
            pm_stat_of_thread(ids->process->task_dir, tid, &stat) && !stat.is_exiting)
            return FALSE;
    }
    return TRUE;
}
