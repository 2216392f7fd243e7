#include "waits/wait_reader.h"

#include "symbols/lookup.h"
#include "waits/deadlocks.h"
#include "waits/holders.h"
#include "waits/process_waits.h"

/* What is known of one wait of a thread. It holds until the thread runs. */
typedef struct {
    PmThread *thread;
    guint64 run_count;
    guint capture; /* the last that found it */
    PmSyscall call;
    gboolean is_on_futex, is_identified;
    PmFutexWait futex;
    PmLock lock;
    PmWait wait; /* without what can change meanwhile */
} Sleeper;

struct PmWaitReader {
    PmSpace *space;
    PmPool *pool;
    PmThreadIds ids;
    PmHolders holders;
    guint captures;
    GHashTable *by_tid;  /* it owns the sleepers */
    GPtrArray *sleepers; /* those of this capture */
    GHashTable *callers; /* PmCallers, by stack */
    GHashTable *names;   /* by address, for one capture */
};

PmWaitReader *pm_wait_reader_create(PmSpace *space, PmSnapshot *snapshot, PmPool *pool)
{
    PmWaitReader *reader = g_new(PmWaitReader, 1);
    *reader = (PmWaitReader){space,
                             pool,
                             .by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             g_ptr_array_new(),
                             g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             g_hash_table_new(NULL, NULL)};
    pm_thread_ids_init(&reader->ids, pm_space_process(space));
    pm_holders_init(&reader->holders, space, snapshot, &reader->ids);
    return reader;
}

void pm_wait_reader_destroy(PmWaitReader *reader)
{
    pm_holders_deinit(&reader->holders);
    pm_thread_ids_reset(&reader->ids, NULL);
    g_hash_table_unref(reader->by_tid);
    g_ptr_array_unref(reader->sleepers);
    g_hash_table_unref(reader->callers);
    g_hash_table_unref(reader->names);
    g_free(reader);
}

/* Most often it is the same futex as that of the thread before, whose words need no second read. */
static void guess_lock(PmWaitReader *reader, Sleeper *sleeper, const Sleeper *before)
{
    sleeper->is_on_futex =
        pm_futex_wait_of(&sleeper->call, &reader->ids.process->memory, &sleeper->futex);
    if (!sleeper->is_on_futex)
        sleeper->lock = (PmLock){.kind = PM_WAIT_NONE};
    else if (before && before->is_on_futex && before->futex.address == sleeper->futex.address &&
             before->futex.value == sleeper->futex.value)
        sleeper->lock = before->lock;
    else
        sleeper->lock =
            pm_locks_guess(reader->space, &reader->ids, sleeper->thread, &sleeper->futex);
}

void pm_wait_reader_watch(PmWaitReader *reader, const GPtrArray *threads)
{
    pm_thread_ids_reset(&reader->ids, threads);
    Sleeper before = {0};
    for (guint i = 0; i < threads->len; i++) {
        PmThread *thread = threads->pdata[i];
        Sleeper sleeper = {thread, .call = thread->rest.call};
        guess_lock(reader, &sleeper, &before);
        PmLockWords words = {0};
        if (sleeper.lock.layout != PM_LOCK_NO_HOLDER && sleeper.lock.address != before.lock.address)
            words = pm_lock_read(&sleeper.lock, reader->holders.watch.memory);
        if (sleeper.lock.layout == PM_LOCK_OF_RUNTIME ||
            pm_lock_holder_id(&sleeper.lock, &words) != 0)
            pm_lock_watch_add(&reader->holders.watch, &sleeper.lock);
        before = sleeper;
    }
}

void pm_wait_reader_end_watch(PmWaitReader *reader)
{
    for (int i = 0; i < PM_WATCHED_LOCKS; i++)
        reader->holders.watch.places[i].last_wanted = 0;
}

/* A number for the sleep that `rest.call` is of; 0 if it is in none. */
static guint64 find_sleep(const PmWaitReader *reader, PmThread *thread)
{
    const PmProcess *process = reader->ids.process;
    if (process->offline)
        return 1;
    if (reader->holders.snapshot)
        return thread->asleep_at_run;
    return pm_thread_read_resting_registers(thread, process->task_dir) ? reader->captures : 0;
}

const GPtrArray *pm_wait_reader_find_holders(PmWaitReader *reader, const GPtrArray *threads)
{
    reader->captures++;
    pm_thread_ids_reset(&reader->ids, threads);
    g_ptr_array_set_size(reader->sleepers, 0);
    g_hash_table_remove_all(reader->holders.holdings);
    const Sleeper *before = NULL;
    for (guint i = 0; i < threads->len; i++) {
        PmThread *thread = threads->pdata[i];
        guint64 run_count = find_sleep(reader, thread);
        if (run_count == 0)
            continue;
        Sleeper *sleeper = g_hash_table_lookup(reader->by_tid, GINT_TO_POINTER(thread->tid));
        if (!sleeper)
            g_hash_table_insert(reader->by_tid, GINT_TO_POINTER(thread->tid),
                                sleeper = g_new0(Sleeper, 1));
        if (sleeper->run_count != run_count || thread->copied) {
            *sleeper = (Sleeper){thread, run_count, .call = thread->rest.call};
            guess_lock(reader, sleeper, before);
            before = sleeper;
        }
        sleeper->thread = thread;
        sleeper->capture = reader->captures;
        g_ptr_array_add(reader->sleepers, sleeper);
    }
    for (guint i = 0; i < reader->sleepers->len; i++)
        pm_holders_add(&reader->holders, &((const Sleeper *)reader->sleepers->pdata[i])->lock);
    return reader->holders.copies;
}

static const char *name_of(PmWaitReader *reader, guint64 address)
{
    void *name;
    if (g_hash_table_lookup_extended(reader->names, GSIZE_TO_POINTER(address), NULL, &name))
        return name;
    guint64 offset = 0;
    g_autofree char *symbol = pm_data_name(reader->space, address, &offset);
    g_autofree char *within =
        symbol && offset > 0 ? g_strdup_printf("%s+0x%lx", symbol, offset) : NULL;
    name = (void *)pm_pool_text(reader->pool, within ?: symbol);
    g_hash_table_insert(reader->names, GSIZE_TO_POINTER(address), name);
    return name;
}

static PmCallers callers_of(PmWaitReader *reader, const PmStack *stack)
{
    PmCallers *callers = g_hash_table_lookup(reader->callers, stack);
    if (!callers) {
        callers = g_new(PmCallers, 1);
        *callers = pm_callers_of(stack);
        g_hash_table_insert(reader->callers, (void *)stack, callers);
    }
    return *callers;
}

static void identify(PmWaitReader *reader, Sleeper *sleeper, gboolean names_all)
{
    const PmThread *thread = sleeper->thread;
    sleeper->is_identified = TRUE;
    if (!sleeper->is_on_futex) {
        sleeper->wait = pm_process_wait_of(thread->tid, &sleeper->call, reader->pool);
        return;
    }
    PmThread *joined = NULL;
    PmLock lock = sleeper->lock =
        pm_locks_identify(reader->space, &reader->ids, thread, &sleeper->futex,
                          callers_of(reader, thread->stack), &sleeper->lock, &joined);
    gboolean is_of_runtime = lock.layout == PM_LOCK_OF_RUNTIME;
    gboolean is_named = !is_of_runtime && (names_all || pm_wait_is_for_lock(lock.kind));
    sleeper->wait = (PmWait){thread->tid,
                             lock.kind,
                             lock.address,
                             is_named ? name_of(reader, lock.address) : NULL,
                             .is_timed = sleeper->futex.is_timed && !is_of_runtime,
                             joined ? joined->tid : 0};
}

static PmThread *find_joined(const PmWaitReader *reader, int tid)
{
    for (guint i = 0; tid != 0 && i < reader->ids.threads->len; i++)
        if (((PmThread *)reader->ids.threads->pdata[i])->tid == tid)
            return reader->ids.threads->pdata[i];
    return NULL;
}

/* Returns the holder, or NULL. */
static PmThread *add_holder(const PmWaitReader *reader, const Sleeper *sleeper, PmWait *wait)
{
    const PmHolding *holding = pm_holders_find(&reader->holders, &sleeper->lock);
    PmThread *holder = holding ? holding->holder : find_joined(reader, wait->holder_tid);
    /* The kernel hands such a lock to its waiter before that runs, and Java names it just after. */
    if (holder == sleeper->thread && (sleeper->lock.layout == PM_LOCK_PRIORITY_INHERITING ||
                                      sleeper->lock.layout == PM_LOCK_OF_RUNTIME))
        return NULL;
    wait->holder_tid = holder ? holder->tid : 0;
    wait->has_holder_exited = holding && holding->has_holder_exited;
    wait->holder_stack = holding && holding->holding ? holding->holding->stack : NULL;
    return holder;
}

static gboolean is_awake(void *tid G_GNUC_UNUSED, void *sleeper, void *reader)
{
    return ((const Sleeper *)sleeper)->capture != ((const PmWaitReader *)reader)->captures;
}

GArray *pm_wait_reader_finish(PmWaitReader *reader, gboolean with_peers)
{
    GArray *waits = g_array_sized_new(FALSE, FALSE, sizeof(PmWait), reader->sleepers->len);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(PmWaitEdge));
    g_auto(PmPeerFinder) peers = {reader->ids.process, reader->pool};
    for (guint i = 0; i < reader->sleepers->len; i++) {
        Sleeper *sleeper = reader->sleepers->pdata[i];
        if (!sleeper->thread->stack)
            continue;
        if (!sleeper->is_identified)
            identify(reader, sleeper, with_peers);
        PmWait wait = sleeper->wait;
        if (wait.kind == PM_WAIT_NONE)
            continue;
        PmThread *holder = sleeper->is_on_futex ? add_holder(reader, sleeper, &wait) : NULL;
        PmWaitEdge edge = {sleeper->thread, holder, sleeper->futex, sleeper->lock, waits->len};
        if (holder && !wait.is_timed)
            g_array_append_val(edges, edge);
        if (with_peers && !sleeper->is_on_futex)
            pm_peer_finder_complete(&peers, &sleeper->call, &wait);
        g_array_append_val(waits, wait);
    }
    pm_deadlocks_find(reader->space, &reader->ids, edges, waits);
    pm_holders_end_capture(&reader->holders);
    g_hash_table_remove_all(reader->names);
    if (g_hash_table_size(reader->by_tid) > 2 * reader->ids.threads->len)
        g_hash_table_foreach_remove(reader->by_tid, is_awake, reader);
    return waits;
}
