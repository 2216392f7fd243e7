#include "waits/lock_watch.h"

enum { IDLE_CAPTURES = 64 };

/* A sleeper, whose frame pointer /proc does not give, can be checked afterwards. */
static void stage(PmStager *stager, const PmStagedThread *thread)
{
    PmLockWatch *watch = (PmLockWatch *)stager;
    watch->has_staged = pm_register_known(thread->registers, (guint)pm_arch.fp);
    for (int i = 0; watch->has_staged && i < PM_WATCHED_LOCKS; i++)
        if (watch->places[i].last_wanted != 0)
            watch->staged[i] = pm_lock_read(&watch->places[i].lock, watch->memory);
}

static void commit(PmStager *stager, PmThread *thread)
{
    PmLockWatch *watch = (PmLockWatch *)stager;
    for (int i = 0; watch->has_staged && i < PM_WATCHED_LOCKS; i++) {
        PmLockSighting sighting = {thread->tid, watch->places[i].lock, watch->staged[i]};
        if (watch->places[i].last_wanted != 0)
            g_array_append_val(watch->sightings, sighting);
    }
}

void pm_lock_watch_init(PmLockWatch *watch, const PmMemory *memory)
{
    *watch = (PmLockWatch){{stage, commit},
                           memory,
                           .captures = 1,
                           .sightings = g_array_new(FALSE, FALSE, sizeof(PmLockSighting))};
}

void pm_lock_watch_deinit(PmLockWatch *watch)
{
    g_array_unref(watch->sightings);
}

void pm_lock_watch_add(PmLockWatch *watch, const PmLock *lock)
{
    int place = 0;
    for (int i = 0; i < PM_WATCHED_LOCKS; i++) {
        if (watch->places[i].lock.address == lock->address) {
            place = i;
            break;
        }
        if (watch->places[i].last_wanted < watch->places[place].last_wanted)
            place = i;
    }
    watch->places[place].lock = *lock;
    watch->places[place].last_wanted = watch->captures;
}

void pm_lock_watch_end_capture(PmLockWatch *watch)
{
    g_array_set_size(watch->sightings, 0);
    watch->captures++;
    for (int i = 0; i < PM_WATCHED_LOCKS; i++)
        if (watch->captures - watch->places[i].last_wanted > IDLE_CAPTURES)
            watch->places[i].last_wanted = 0;
}
