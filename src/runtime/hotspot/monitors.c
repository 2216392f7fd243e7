#include "runtime/hotspot/monitors.h"

#include "runtime/hotspot/values.h"

enum { MAX_THREADS = 1 << 16, LOCK_STACK_SIZE = 8, HANDLE_TAGS = 3 };

/* A waiter made the monitor, and the owner has the object on its lock stack. */
enum { ANONYMOUS_OWNER = 1 };

/* From this version on, the owner is a number and no address. */
enum { FIRST_WITH_OWNER_IDS = 24 };

void pm_hotspot_monitors_deinit(PmHotspotMonitors *monitors)
{
    g_clear_pointer(&monitors->threads, g_hash_table_unref);
}

static int id_of(const PmHotspotVm *vm, guint64 thread)
{
    guint64 os_thread = pm_memory_word(vm->memory, thread + vm->layout.thread.os_thread);
    return pm_hotspot_int(vm->memory, os_thread + vm->layout.thread.os_id);
}

static void add_thread(PmHotspotMonitors *monitors, guint64 thread)
{
    g_hash_table_insert(monitors->threads, GINT_TO_POINTER(id_of(monitors->vm, thread)),
                        GSIZE_TO_POINTER(thread));
}

/* Java 11 has a linked list, and later versions an array. */
static void list_threads(PmHotspotMonitors *monitors)
{
    const PmMemory *memory = monitors->vm->memory;
    const PmHotspotLayout *layout = &monitors->vm->layout;
    pm_hotspot_monitors_deinit(monitors);
    monitors->threads = g_hash_table_new(NULL, NULL);
    monitors->is_fresh = TRUE;
    guint64 list = pm_memory_word(memory, layout->threads.list ?: layout->threads.first);
    if (layout->threads.list == 0) {
        for (guint i = 0; list != 0 && i < MAX_THREADS; i++) {
            add_thread(monitors, list);
            list = pm_memory_word(memory, list + layout->threads.next);
        }
        return;
    }
    guint64 array = pm_memory_word(memory, list + layout->threads.array);
    guint count = MIN((guint)pm_hotspot_int(memory, list + layout->threads.length), MAX_THREADS);
    for (guint64 i = 0; i < count; i++)
        add_thread(monitors, pm_memory_word(memory, array + i * PM_HOTSPOT_WORD));
}

guint64 pm_hotspot_monitor_awaited(PmHotspotMonitors *monitors, int thread_id)
{
    const PmHotspotVm *vm = monitors->vm;
    if (!vm->layout.has_monitors)
        return 0;
    void *key = GINT_TO_POINTER(thread_id), *thread = NULL;
    if (!monitors->threads ||
        (!monitors->is_fresh && !g_hash_table_contains(monitors->threads, key)))
        list_threads(monitors);
    /* The VM's own threads are in no list, and need not be looked for again. */
    if (!g_hash_table_lookup_extended(monitors->threads, key, NULL, &thread))
        g_hash_table_insert(monitors->threads, key, NULL);
    guint64 address = GPOINTER_TO_SIZE(thread);
    guint64 monitor =
        thread ? pm_memory_word(vm->memory, address + vm->layout.thread.pending_monitor) : 0;
    return monitor != 0 && id_of(vm, address) == thread_id ? monitor : 0;
}

static gboolean is_on_stack(const PmHotspotVm *vm, guint64 thread, guint64 address)
{
    guint64 base = pm_memory_word(vm->memory, thread + vm->layout.thread.stack_base);
    return address < base &&
           base - address <= pm_memory_word(vm->memory, thread + vm->layout.thread.stack_size);
}

/* The top is an offset in the JavaThread. */
static gboolean has_on_lock_stack(const PmHotspotVm *vm, guint64 thread, guint64 object)
{
    guint64 stack = thread + vm->layout.lock_stack.in_thread;
    guint64 top = thread + (guint32)pm_hotspot_int(vm->memory, stack + vm->layout.lock_stack.top);
    guint64 at = stack + vm->layout.lock_stack.base;
    for (int i = 0; i < LOCK_STACK_SIZE && at < top; i++, at += PM_HOTSPOT_WORD)
        if (pm_memory_word(vm->memory, at) == object)
            return TRUE;
    return FALSE;
}

typedef struct {
    guint64 owner;
    guint64 object, stack_address; /* each is 0 if the owner cannot be known by it */
} Claim;

static Claim claim_of(const PmHotspotVm *vm, guint64 monitor, guint64 owner)
{
    const PmHotspotLayout *layout = &vm->layout;
    if (owner != ANONYMOUS_OWNER)
        return (Claim){owner, .stack_address = layout->version < FIRST_WITH_OWNER_IDS ? owner : 0};
    guint64 handle = pm_memory_word(vm->memory, monitor + layout->monitor.object);
    return (Claim){0,
                   layout->lock_stack.in_thread != 0
                       ? pm_memory_word(vm->memory, handle & ~(guint64)HANDLE_TAGS)
                       : 0,
                   layout->monitor.stack_locker != 0
                       ? pm_memory_word(vm->memory, monitor + layout->monitor.stack_locker)
                       : 0};
}

static gboolean owns(const PmHotspotVm *vm, guint64 thread, const Claim *claim)
{
    guint64 id = vm->layout.version < FIRST_WITH_OWNER_IDS
                     ? thread
                     : pm_memory_word(vm->memory, thread + vm->layout.thread.owner_id);
    return (claim->owner != 0 && claim->owner == id) ||
           (claim->stack_address != 0 && is_on_stack(vm, thread, claim->stack_address)) ||
           (claim->object != 0 && has_on_lock_stack(vm, thread, claim->object));
}

static int find_owner(const PmHotspotMonitors *monitors, const Claim *claim)
{
    GHashTableIter next;
    g_hash_table_iter_init(&next, monitors->threads);
    for (void *id, *thread; g_hash_table_iter_next(&next, &id, &thread);)
        if (thread && owns(monitors->vm, GPOINTER_TO_SIZE(thread), claim) &&
            id_of(monitors->vm, GPOINTER_TO_SIZE(thread)) == GPOINTER_TO_INT(id))
            return GPOINTER_TO_INT(id);
    return 0;
}

int pm_hotspot_monitor_owner(PmHotspotMonitors *monitors, guint64 monitor, guint64 owner)
{
    if (owner == 0 || !monitors->threads)
        return 0;
    Claim claim = claim_of(monitors->vm, monitor, owner);
    int id = find_owner(monitors, &claim);
    if (id != 0 || monitors->is_fresh)
        return id;
    list_threads(monitors);
    return find_owner(monitors, &claim);
}
