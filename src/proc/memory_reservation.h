/*
 * Keeps pmprof's memory within the headroom. The OOM killer can take a cgroup whole, so code asks
 * here before an allocation that grows with its target, and does without if it is refused.
 *
 * A process has one reservation, for memory that it is about to use. The next one replaces it.
 * Only one thread of a process may call these.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* No reservation takes the last of the headroom. */
enum { PM_HEADROOM_MARGIN = 16 << 20 };

/* What a capture or an upload uses without asking. */
enum { PM_BASE_MEMORY = 8 << 20 };

/* For messages. It has no figure, so that pm_log_once knows a repeat. */
#define PM_NO_HEADROOM "too little memory is free in pmprof's cgroup or on the machine"

typedef enum {
    PM_MEMORY_OPTIONAL,  /* stacks have names without it: in all, half of what would be free */
    PM_MEMORY_ESSENTIAL, /* three quarters of what is free */
} PmMemoryNeed;

/* The most that could be reserved now. */
guint64 pm_reservable_bytes(PmMemoryNeed need);

/* Likewise of optional memory, as it was at most a second ago: for code that asks at each capture.
 */
guint64 pm_recently_reservable_bytes(void);

/* Small amounts rarely cost a system call. */
gboolean pm_reserve(PmMemoryNeed need, guint64 bytes);

/* Reserves as much of `bytes` as it can, and returns that. */
guint64 pm_reserve_up_to(PmMemoryNeed need, guint64 bytes);

/* For when the reserved memory has been freed, or was not used. */
void pm_reservation_release(void);

/* Makes this process and those that it forks count the reservations of the forks that join. */
void pm_reservations_share(void);
void pm_reservations_join(void);

/* For a fork that has been reaped. */
void pm_reservations_remove(pid_t pid);
