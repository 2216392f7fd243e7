#include "capture/run_state.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/scheduling.h"
#include "capture/stop.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* From the switch to pmprof until it first reads the clock. */
#define SWITCH_TIME (30 * PM_MICROSECOND)

/* A thread that has used no more than this since it woke may not have left its wait. */
#define WAKING_CPU_TIME (100 * PM_MICROSECOND)

/* The way from a wake to the end of the call is shorter than this, even with cold caches. */
#define RETURNING_CPU_TIME (40 * PM_MICROSECOND)

typedef struct {
    gint64 waits, preemptions; /* -1 if they are not known */
    gint64 last_ran;           /* 0 likewise */
} Switches;

static struct {
    _Atomic gint64 offset, taken_at;
} task_clocks[CPU_SETSIZE];

/* The lines of a `sched` file are "NAME    :    VALUE". */
static const char *sched_field(const char *text, const char *name)
{
    const char *line = strstr(text, name);
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? colon + 1 : "-1";
}

static gint64 parse_last_ran(const char *text)
{
    char *point;
    gint64 milliseconds = strtoll(sched_field(text, "\nse.exec_start"), &point, 10);
    return *point == '.' ? milliseconds * PM_MILLISECOND + strtoll(point + 1, NULL, 10) : 0;
}

/* Before Linux 6.15, only kernels with CONFIG_SCHED_DEBUG have the `sched` file. */
static Switches read_switches(PmThread *thread, int task_dir)
{
    char text[4096];
    if (pm_thread_reread(thread, task_dir, PM_THREAD_SCHED, text, sizeof text))
        return (Switches){strtoll(sched_field(text, "\nnr_voluntary_switches"), NULL, 10),
                          strtoll(sched_field(text, "\nnr_involuntary_switches"), NULL, 10),
                          parse_last_ran(text)};
    pm_thread_read_file(thread, task_dir, "status", text, sizeof text);
    return (Switches){pm_status_number(text, "voluntary_ctxt_switches"),
                      pm_status_number(text, "nonvoluntary_ctxt_switches")};
}

static _Thread_local int own_sched = -1;

static gint64 own_last_ran(void)
{
    char text[512];
    if (own_sched < 0)
        own_sched = open("/proc/thread-self/sched", O_RDONLY | O_CLOEXEC);
    pm_read_text(own_sched, text, sizeof text);
    return parse_last_ran(text);
}

void pm_run_state_end_thread(void)
{
    pm_close(&own_sched);
}

void pm_run_state_calibrate(void)
{
    int cpu = pm_scheduling_cpu();
    /* Reading this clock makes the scheduler note the present as when the caller last ran. */
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
    gint64 now = pm_now();
    gint64 last_ran = own_last_ran();
    if (cpu >= CPU_SETSIZE || last_ran == 0)
        return;
    /* If it was preempted meanwhile, the file has a later time. */
    gint64 after = pm_now();
    task_clocks[cpu].offset = (after - now > SWITCH_TIME ? after : now) - last_ran;
    task_clocks[cpu].taken_at = now;
}

gint64 pm_run_state_arrival(gint64 due)
{
    gint64 arrival = own_last_ran();
    struct timespec tick;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    /* A tick moves it on. */
    return arrival != 0 && tick.tv_sec * PM_SECOND + tick.tv_nsec > due - 2 * SWITCH_TIME ? -1
                                                                                          : arrival;
}

gboolean pm_run_state_left_at(PmThread *thread, int task_dir, gint64 arrival)
{
    char text[512];
    return pm_thread_reread(thread, task_dir, PM_THREAD_SCHED, text, sizeof text) &&
           ABS(parse_last_ran(text) - arrival) < PM_MICROSECOND / 2;
}

/* 0 if it cannot be told. A time after the calibration comes out early, by what was stolen. */
static gint64 to_monotonic(int cpu, gint64 task_time)
{
    gboolean is_known = (guint)cpu < CPU_SETSIZE && task_clocks[cpu].taken_at != 0;
    return is_known && task_time != 0 ? task_time + task_clocks[cpu].offset : 0;
}

static gboolean has_run_since(int cpu, gint64 last_ran, gint64 instant)
{
    if (to_monotonic(cpu, last_ran) >= instant)
        return TRUE;
    if (task_clocks[cpu].taken_at < instant && cpu == pm_scheduling_cpu())
        pm_run_state_calibrate();
    /* On another CPU, its holder is just doing so. */
    for (gint64 until = pm_now() + 2 * SWITCH_TIME;
         task_clocks[cpu].taken_at < instant && pm_now() < until;)
        continue;
    return to_monotonic(cpu, last_ran) >= instant;
}

static gint64 held_since(PmHold hold, int cpu)
{
    return cpu >= CPU_SETSIZE           ? 0
           : cpu == pm_scheduling_cpu() ? hold.own_since
           : cpu == hold.other_cpu      ? hold.other_since
                                        : 0;
}

/* Whether it was preempted so soon after its timeout that it may be in that call, or in the next.
 */
static gboolean may_be_returning(const PmThread *thread)
{
    const PmRunState *run = &thread->run;
    const PmRest *rest = &thread->rest;
    return !run->is_on_cpu && run->waits == rest->waits && run->run_count != rest->run_count &&
           thread->cpu_time - rest->cpu_time < RETURNING_CPU_TIME &&
           pm_run_state_is_expiry_hidden(thread);
}

static void classify_ready(PmThread *thread, int task_dir, const PmRunState *before, PmHold hold)
{
    PmRunState *run = &thread->run;
    Switches switches = read_switches(thread, task_dir);
    gint64 departures = switches.waits + switches.preemptions;
    gint64 since = held_since(hold, run->cpu);
    gboolean is_here = since != 0;
    /* It may have come and gone between the reads. */
    if (!is_here)
        run->run_count = pm_thread_run_count(thread, task_dir);
    gboolean is_on_cpu = run->is_on_cpu = (gint64)run->run_count != departures;
    gboolean is_displaced = !is_on_cpu && is_here && switches.last_ran != 0 &&
                            has_run_since(run->cpu, switches.last_ran, since - SWITCH_TIME);
    run->waits = switches.waits;
    run->last_ran = switches.last_ran;
    if (is_on_cpu || is_displaced ||
        (run->waits == before->waits && run->run_count > before->run_count))
        run->awake_waits = run->waits;
    run->may_stop = run->waits == run->awake_waits && !may_be_returning(thread);
    /* Without that clock, any thread that was preempted here may be the one. */
    if (!is_on_cpu && !is_displaced && !(is_here && switches.last_ran == 0))
        run->state = PM_STATE_QUEUED;
}

gboolean pm_run_state_read(PmThread *thread, int task_dir, guint64 run_count, PmHold hold)
{
    PmRunState before = thread->run;
    if (!pm_thread_read_stat(thread, task_dir, &(PmStat){0}))
        return FALSE;
    thread->run.run_count = run_count;
    thread->run.waits = -1;
    thread->run.may_stop = thread->run.is_on_cpu = FALSE;
    if (thread->run.state == PM_STATE_RUNNING)
        classify_ready(thread, task_dir, &before, hold);
    if (thread->run.state != PM_STATE_QUEUED || before.state == PM_STATE_QUEUED)
        return TRUE;
    /* It may have left its CPU for a wait between the reads. */
    pm_thread_read_stat(thread, task_dir, &(PmStat){0});
    if (thread->run.state == PM_STATE_RUNNING)
        thread->run.state = PM_STATE_QUEUED;
    else
        thread->run.may_stop = FALSE;
    return thread->exists;
}

void pm_run_state_note_rest(PmThread *thread, int task_dir, guint64 run_count)
{
    PmRest *rest = &thread->rest;
    if (rest->run_count == run_count)
        return;
    *rest = (PmRest){rest->call,        run_count, thread->cpu_time,
                     thread->ran_after, pm_now(),  thread->run.cpu};
    if (pm_syscall_restarts_unseen(&rest->call))
        return;
    Switches switches = read_switches(thread, task_dir);
    rest->waits = switches.waits;
    rest->last_ran = switches.last_ran;
    if (pm_thread_run_count(thread, task_dir) != run_count)
        *rest = (PmRest){rest->call};
}

gint64 pm_run_state_rest_began(const PmThread *thread)
{
    const PmRest *rest = &thread->rest;
    gint64 began = to_monotonic(rest->cpu, rest->last_ran);
    /* A sleeper may have been moved to another CPU, whose task clock differs. */
    gboolean is_possible =
        began == 0 || (began <= MIN(rest->seen_at, task_clocks[rest->cpu].taken_at) &&
                       began + 2 * SWITCH_TIME >= rest->began_after);
    return is_possible ? began : rest->seen_at;
}

gboolean pm_run_state_is_expiry_hidden(const PmThread *thread)
{
    const PmRest *rest = &thread->rest;
    if (rest->run_count == 0 || !pm_syscall_hides_expiry(&rest->call))
        return FALSE;
    gint64 timeout = pm_repair_forecast(thread->tid, &rest->call, FALSE).timeout;
    gint64 waited = pm_now() - (pm_run_state_rest_began(thread) ?: rest->seen_at);
    return timeout > 0 && waited >= timeout - timeout / 4;
}

/* 0 unless the clock was compared after that. */
static gint64 last_ran_of(const PmRunState *run)
{
    gint64 instant = to_monotonic(run->cpu, run->last_ran);
    return instant != 0 && instant <= task_clocks[run->cpu].taken_at ? instant : 0;
}

void pm_run_state_allow_late_stop(PmThread *thread)
{
    PmRunState *run = &thread->run;
    if (run->may_stop || run->last_ran == 0 || may_be_returning(thread))
        return;
    if (last_ran_of(run) == 0 && pm_scheduling_pin(0, run->cpu))
        pm_run_state_calibrate();
    run->may_stop = last_ran_of(run) != 0;
}

PmWaitHistory pm_run_state_history(const PmThread *thread, guint64 run_count)
{
    const PmRunState *run = &thread->run;
    const PmRest *rest = &thread->rest;
    /* The wait that was seen is the better record, since a wake can move it to another CPU. */
    if (run->state == PM_STATE_QUEUED && run->run_count == run_count && run->may_stop &&
        run->waits != run->awake_waits && rest->run_count != run_count)
        return (PmWaitHistory){{PM_ANY_SYSCALL}, last_ran_of(run), TRUE};
    if (rest->run_count == 0 || run_count - rest->run_count > 1 ||
        thread->cpu_time - rest->cpu_time > WAKING_CPU_TIME)
        return (PmWaitHistory){0};
    return (PmWaitHistory){rest->call, pm_run_state_rest_began(thread) ?: rest->seen_at,
                           run_count == rest->run_count};
}

gboolean pm_run_state_stopped_in_rest(PmThread *thread, int task_dir)
{
    /* It may have been preempted on its way, but the stop is its only wait since. */
    return thread->rest.waits > 0 && pm_stop_await_switch(thread->tid) &&
           read_switches(thread, task_dir).waits == thread->rest.waits + 1;
}

PmWaitHistory pm_run_state_history_at_signal(PmThread *thread, int task_dir)
{
    const PmRest *rest = &thread->rest;
    if (!pm_run_state_stopped_in_rest(thread, task_dir))
        return (PmWaitHistory){0};
    if (pm_scheduling_pin(0, rest->cpu))
        pm_run_state_calibrate();
    return (PmWaitHistory){rest->call, pm_run_state_rest_began(thread) ?: rest->seen_at, TRUE};
}
