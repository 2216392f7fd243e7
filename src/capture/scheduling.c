#include "capture/scheduling.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE (100 * PM_MICROSECOND)

/* As in sched_setattr(2). The kernel's header clashes with libc's. */
typedef struct {
    guint32 size, policy;
    guint64 flags;
    gint32 nice;
    guint32 priority;
    guint64 runtime, deadline, period;
} SchedulingAttributes;

/* From Linux 6.12 on, a thread with a short time slice preempts others when it wakes. */
static void use_short_slices(void)
{
    SchedulingAttributes attributes = {.size = sizeof attributes,
                                       .policy = SCHED_OTHER,
                                       .nice = getpriority(PRIO_PROCESS, 0),
                                       .runtime = SHORTEST_SLICE};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void pm_scheduling_prefer_prompt_wakes(void)
{
    /* With slack, the kernel would join this thread's timers to others, the target's among them. */
    prctl(PR_SET_TIMERSLACK, 1);
    /* A policy that the user chose stays. */
    if (sched_getscheduler(0) == SCHED_OTHER)
        use_short_slices();
}

void pm_scheduling_hold_cpu(gboolean hold)
{
    static _Thread_local gboolean is_denied, is_held;
    if (is_denied || hold == is_held)
        return;
    if (hold)
        is_denied = sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0;
    else
        use_short_slices();
    is_held = hold;
}

int pm_scheduling_cpu(void)
{
    unsigned cpu = 0;
    getcpu(&cpu, NULL);
    return (int)cpu;
}

static cpu_set_t allowed;

void pm_scheduling_note_allowed_cpus(void)
{
    sched_getaffinity(0, sizeof allowed, &allowed);
}

gboolean pm_scheduling_pin(int tid, int cpu)
{
    cpu_set_t set;
    if (cpu < 0 || cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, &allowed))
        return FALSE;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return sched_setaffinity(tid, sizeof set, &set) == 0;
}

gboolean pm_scheduling_avoid(int cpu)
{
    if (pm_scheduling_cpu() != cpu)
        return TRUE;
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    return CPU_COUNT(&others) > 0 && sched_setaffinity(0, sizeof others, &others) == 0;
}
