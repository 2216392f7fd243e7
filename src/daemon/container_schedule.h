/* When each container is sampled next. Outside host mode, one entry covers all targets. */
#pragma once

#include "daemon/allotment.h"
#include "daemon/job.h"
#include "sampler/schedule.h"

typedef enum {
    PM_SCHEDULE_UNFILTERED, /* a job must first see whether the filters admit it */
    PM_SCHEDULE_ACTIVE,
    PM_SCHEDULE_EXCLUDED,
    PM_SCHEDULE_GONE, /* it is dropped once its job has ended */
} PmContainerScheduleState;

typedef struct {
    char *container; /* NULL outside host mode */
    PmContainerScheduleState state;
    PmSchedule schedule; /* zeroed until a wake is drawn */
    gint64 woke_us;      /* when its last wake began */
    PmAllotment allotment;
    double gdb_turn; /* its chances so far, less its turns */
    PmJob job;
    gboolean lacks_memory; /* its job has been cancelled for that */
} PmContainerSchedule;

/* A list that owns its entries. */
GPtrArray *pm_container_schedules_create(void);

/* Gives the list an entry for each ID in `containers`; for NULL, a single one. */
void pm_container_schedules_sync(GPtrArray *schedules, GHashTable *containers,
                                 PmContainerScheduleState first_state);

/* Marks all as gone. */
void pm_container_schedules_retire(GPtrArray *schedules);

guint pm_container_schedules_count_active(const GPtrArray *schedules);
guint pm_container_schedules_count_jobs(const GPtrArray *schedules);
PmContainerSchedule *pm_container_schedules_find_job(const GPtrArray *schedules, pid_t pid);
