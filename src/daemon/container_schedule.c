#include "daemon/container_schedule.h"

static void entry_destroy(void *data)
{
    g_free(((PmContainerSchedule *)data)->container);
    g_free(data);
}

GPtrArray *pm_container_schedules_create(void)
{
    return g_ptr_array_new_with_free_func(entry_destroy);
}

static void add_entry(GPtrArray *schedules, const char *container, PmContainerScheduleState state)
{
    /* The first has GDB at its first wake, and the others' turns are spread out. */
    PmContainerSchedule entry = {.container = g_strdup(container),
                                 .state = state,
                                 .allotment = {.cores = 1, .period = PM_SECOND},
                                 .gdb_turn = schedules->len == 0 ? 1 : g_random_double()};
    g_ptr_array_add(schedules, g_memdup2(&entry, sizeof entry));
}

void pm_container_schedules_sync(GPtrArray *schedules, GHashTable *containers,
                                 PmContainerScheduleState first_state)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = schedules->len; i-- > 0;) {
        PmContainerSchedule *entry = schedules->pdata[i];
        if (entry->state != PM_SCHEDULE_GONE && containers && entry->container &&
            g_hash_table_contains(containers, entry->container))
            g_hash_table_add(known, entry->container);
        else
            entry->state = PM_SCHEDULE_GONE;
        if (entry->state == PM_SCHEDULE_GONE && entry->job.pid == 0)
            g_ptr_array_remove_index_fast(schedules, i);
    }
    if (!containers) {
        add_entry(schedules, NULL, first_state);
        return;
    }
    GHashTableIter added;
    g_hash_table_iter_init(&added, containers);
    for (void *id; g_hash_table_iter_next(&added, &id, NULL);)
        if (!g_hash_table_contains(known, id))
            add_entry(schedules, id, first_state);
}

void pm_container_schedules_retire(GPtrArray *schedules)
{
    for (guint i = 0; i < schedules->len; i++)
        ((PmContainerSchedule *)schedules->pdata[i])->state = PM_SCHEDULE_GONE;
}

guint pm_container_schedules_count_active(const GPtrArray *schedules)
{
    guint count = 0;
    for (guint i = 0; i < schedules->len; i++)
        count += ((PmContainerSchedule *)schedules->pdata[i])->state == PM_SCHEDULE_ACTIVE;
    return count;
}

guint pm_container_schedules_count_jobs(const GPtrArray *schedules)
{
    guint count = 0;
    for (guint i = 0; i < schedules->len; i++)
        count += ((PmContainerSchedule *)schedules->pdata[i])->job.pid != 0;
    return count;
}

PmContainerSchedule *pm_container_schedules_find_job(const GPtrArray *schedules, pid_t pid)
{
    for (guint i = 0; i < schedules->len; i++)
        if (((PmContainerSchedule *)schedules->pdata[i])->job.pid == pid)
            return schedules->pdata[i];
    return NULL;
}
