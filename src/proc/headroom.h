/* How much memory pmprof can take without getting another process killed. */
#pragma once

#include <glib.h>

/* The least that the machine, or any cgroup that pmprof is in, has free or can reclaim. */
guint64 pm_headroom_bytes(void);

/* Notices when the headroom runs out under work that has begun, as when the target grows. */
typedef struct {
    guint64 floor;
    gint64 due; /* of the next reading; the nearer the floor, the sooner */
} PmHeadroomWatch;

/* The floor is the headroom of this moment over `divisor`, and at least `least_floor`. */
void pm_headroom_watch_start(PmHeadroomWatch *watch, guint divisor, guint64 least_floor);

/* Whether the headroom is below the floor. Before `due` it reads nothing, and says no. */
gboolean pm_headroom_watch_is_low(PmHeadroomWatch *watch);
