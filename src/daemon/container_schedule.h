/* A lane is what has a schedule of its own: a container in host mode, else all targets together. */
#pragma once

#include "daemon/job.h"
#include "sampler/schedule.h"

typedef enum {
    PM_LANE_UNVETTED, /* a job must first see whether the filters admit it */
    PM_LANE_ACTIVE,
    PM_LANE_EXCLUDED,
    PM_LANE_GONE, /* it is dropped once its job has ended */
} PmLaneState;

typedef struct {
    char *container; /* NULL outside host mode */
    PmLaneState state;
    PmSchedule schedule; /* zeroed until a wake is drawn */
    gint64 woke_us;      /* when its last wake began */
    PmJob job;
    gboolean lacks_memory; /* its job has been cancelled for that */
} PmLane;

/* A list that owns its lanes. */
GPtrArray *pm_lanes_create(void);

/* Makes the lanes those of a set of container IDs, which it uses up; or, for NULL, the one lane. */
void pm_lanes_sync(GPtrArray *lanes, GHashTable *containers, PmLaneState first_state);

/* Marks all as gone. */
void pm_lanes_retire(GPtrArray *lanes);

guint pm_lanes_count_active(const GPtrArray *lanes);
guint pm_lanes_count_jobs(const GPtrArray *lanes);
PmLane *pm_lanes_find_job(const GPtrArray *lanes, pid_t pid);
