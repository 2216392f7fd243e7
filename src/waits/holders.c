#include "waits/holders.h"

enum { MOST_COPIES = PM_WATCHED_LOCKS };

void pm_holders_init(PmHolders *holders, PmSpace *space, PmSnapshot *snapshot, PmThreadIds *ids)
{
    *holders = (PmHolders){space, snapshot, ids,
                           .holdings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           g_ptr_array_new_with_free_func((GDestroyNotify)pm_thread_destroy)};
    pm_lock_watch_init(&holders->watch, &pm_space_process(space)->memory);
    if (snapshot)
        pm_snapshot_add_stager(snapshot, &holders->watch.stager);
}

void pm_holders_deinit(PmHolders *holders)
{
    pm_lock_watch_deinit(&holders->watch);
    g_hash_table_unref(holders->holdings);
    g_ptr_array_unref(holders->copies);
}

/* The first thread that held the lock in its own stop, among the sightings from `first` on. */
static PmThread *find_sighted(PmHolders *holders, const PmLock *lock, guint first)
{
    const GArray *sightings = holders->watch.sightings;
    for (guint i = first; i < sightings->len; i++) {
        const PmLockSighting *sighting = &g_array_index(sightings, PmLockSighting, i);
        PmThread *holder =
            sighting->lock.address == lock->address && sighting->lock.layout == lock->layout
                ? pm_locks_holder(holders->space, holders->ids, lock, &sighting->words)
                : NULL;
        if (holder && holder->tid == sighting->tid)
            return holder;
    }
    return NULL;
}

static gboolean has_slept_since_copy(const PmHolders *holders, PmThread *thread)
{
    return thread->asleep_at_run != 0 &&
           pm_thread_run_count(thread, pm_space_process(holders->space)->task_dir) ==
               thread->asleep_at_run;
}

/* A copy beside the thread's sample, which must not depend on what the thread holds. */
static PmThread *copy_holder(PmHolders *holders, const PmHolding *holding)
{
    if (holders->copies->len == MOST_COPIES)
        return NULL;
    guint sightings = holders->watch.sightings->len;
    PmThread *copy =
        pm_snapshot_copy_again(holders->snapshot, pm_space_maps(holders->space), holding->holder);
    g_ptr_array_add(holders->copies, copy);
    PmLockWords words = pm_lock_read(&holding->lock, holders->watch.memory);
    gboolean holds = copy->copied && (find_sighted(holders, &holding->lock, sightings) ||
                                      (pm_locks_holder(holders->space, holders->ids, &holding->lock,
                                                       &words) == holding->holder &&
                                       has_slept_since_copy(holders, copy)));
    g_array_set_size(holders->watch.sightings, sightings);
    return holds ? copy : NULL;
}

void pm_holders_add(PmHolders *holders, const PmLock *lock)
{
    if (lock->layout == PM_LOCK_NO_HOLDER ||
        g_hash_table_contains(holders->holdings, GSIZE_TO_POINTER(lock->address)))
        return;
    PmHolding *holding = g_memdup2(&(PmHolding){*lock}, sizeof *holding);
    g_hash_table_insert(holders->holdings, GSIZE_TO_POINTER(lock->address), holding);
    holding->holder = holding->holding = find_sighted(holders, lock, 0);
    if (holding->holder) {
        pm_lock_watch_add(&holders->watch, lock);
        return;
    }
    PmLockWords words = pm_lock_read(lock, holders->watch.memory);
    holding->holder = pm_locks_holder(holders->space, holders->ids, lock, &words);
    if (!holding->holder) {
        holding->has_holder_exited =
            pm_locks_is_abandoned(holders->space, holders->ids, lock, &words);
    } else if (pm_space_process(holders->space)->offline ||
               has_slept_since_copy(holders, holding->holder)) {
        holding->holding = holding->holder;
    } else if (holders->snapshot) {
        pm_lock_watch_add(&holders->watch, lock);
        holding->holding = copy_holder(holders, holding);
    }
}

const PmHolding *pm_holders_find(const PmHolders *holders, const PmLock *lock)
{
    const PmHolding *holding =
        g_hash_table_lookup(holders->holdings, GSIZE_TO_POINTER(lock->address));
    return holding && holding->lock.layout == lock->layout ? holding : NULL;
}

void pm_holders_end_capture(PmHolders *holders)
{
    g_hash_table_remove_all(holders->holdings);
    g_ptr_array_set_size(holders->copies, 0);
    pm_lock_watch_end_capture(&holders->watch);
}
