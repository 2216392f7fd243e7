#include "daemon/container_schedule.h"

static void lane_destroy(void *data)
{
    g_free(((PmLane *)data)->container);
    g_free(data);
}

GPtrArray *pm_lanes_create(void)
{
    return g_ptr_array_new_with_free_func(lane_destroy);
}

static void add_lane(GPtrArray *lanes, const char *container, PmLaneState state)
{
    PmLane lane = {.container = g_strdup(container), .state = state};
    g_ptr_array_add(lanes, g_memdup2(&lane, sizeof lane));
}

void pm_lanes_sync(GPtrArray *lanes, GHashTable *containers, PmLaneState first_state)
{
    for (guint i = lanes->len; i-- > 0;) {
        PmLane *lane = lanes->pdata[i];
        if (lane->state != PM_LANE_GONE &&
            !(containers && lane->container && g_hash_table_remove(containers, lane->container)))
            lane->state = PM_LANE_GONE;
        if (lane->state == PM_LANE_GONE && lane->job.pid == 0)
            g_ptr_array_remove_index_fast(lanes, i);
    }
    if (!containers) {
        add_lane(lanes, NULL, first_state);
        return;
    }
    GHashTableIter newcomers;
    g_hash_table_iter_init(&newcomers, containers);
    for (void *id; g_hash_table_iter_next(&newcomers, &id, NULL);)
        add_lane(lanes, id, first_state);
}

void pm_lanes_retire(GPtrArray *lanes)
{
    for (guint i = 0; i < lanes->len; i++)
        ((PmLane *)lanes->pdata[i])->state = PM_LANE_GONE;
}

guint pm_lanes_count_active(const GPtrArray *lanes)
{
    guint count = 0;
    for (guint i = 0; i < lanes->len; i++)
        count += ((PmLane *)lanes->pdata[i])->state == PM_LANE_ACTIVE;
    return count;
}

guint pm_lanes_count_jobs(const GPtrArray *lanes)
{
    guint count = 0;
    for (guint i = 0; i < lanes->len; i++)
        count += ((PmLane *)lanes->pdata[i])->job.pid != 0;
    return count;
}

PmLane *pm_lanes_find_job(const GPtrArray *lanes, pid_t pid)
{
    for (guint i = 0; i < lanes->len; i++)
        if (((PmLane *)lanes->pdata[i])->job.pid == pid)
            return lanes->pdata[i];
    return NULL;
}
