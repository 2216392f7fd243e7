/* One thread's part of a snapshot: its registers and a copy of its stack. */
#pragma once

#include "arch/syscall.h"
#include "base/ranges.h"
#include "capture/thread_pointer.h"
#include "proc/stat.h"
#include "profile/capture.h"

typedef struct {
    guint64 start;
    gsize size;
    guint8 *bytes;
} PmRegion;

enum {
    PM_REGION_IN_USE,
    PM_REGION_OTHER, /* the stack that it was entered from, as by a handler on a sigaltstack */
    PM_REGION_GOROUTINE,
    PM_THREAD_REGIONS
};

/* The goroutine that a thread works for. */
typedef struct {
    gboolean has_layout;  /* else the process's Go runtime is not known, and all this is 0 */
    int vdso_sp_register; /* see PmGoLayout */
    PmRange stack;        /* empty if there is none, or it was not found */
    guint64 sp, pc;       /* as it last saved them */
} PmGoroutine;

/* The files in /proc that are read at every capture of a busy thread. */
typedef enum {
    PM_THREAD_SCHEDSTAT,
    PM_THREAD_STAT,
    PM_THREAD_SCHED,
    PM_THREAD_CHILDREN,
    PM_THREAD_FILE_COUNT
} PmThreadFile;

/* The wait in which a thread was last seen. */
typedef struct {
    PmSyscall call;
    guint64 run_count; /* 0 if it has never been seen in one */
    gint64 cpu_time, began_after, seen_at;
    int cpu;
    gint64 waits;    /* its voluntary switches, with this one */
    gint64 last_ran; /* by that CPU's task clock; 0 if it is not known */
    enum { PM_REST_UNKNOWN, PM_REST_REPAIRABLE, PM_REST_TIMED } kind; /* for the signal guard */
} PmRest;

/* What the scheduler said at the last look: see run_state.h. */
typedef struct {
    PmState state;
    int cpu;
    guint64 run_count;
    gint64 waits;       /* its voluntary switches; -1 unless it was ready to run */
    gint64 awake_waits; /* while that count has this value, it is in no wait */
    gint64 last_ran;    /* by its CPU's task clock; 0 if it is not known */
    gboolean is_on_cpu; /* and not just displaced from it by pmprof */
    gboolean may_stop;
} PmRunState;

typedef struct {
    PmMemory stack_memory; /* reads the regions */
    int tid;
    char name[sizeof((PmStat){0}.name)];
    gboolean is_kernel_worker, is_io_worker;
    PmState state;
    gboolean is_decided;  /* `state` is this capture's, and final */
    gboolean was_off_cpu; /* another thread had its CPU at this capture's instant */
    gboolean was_outrun;  /* it was searched for on each CPU, and had none at its instant */
    gint64 pause;
    /* Whether the last pass took the registers and regions. It skips a thread that has not run. */
    gboolean copied;
    PmRegisters registers;
    PmRegion regions[PM_THREAD_REGIONS];
    PmGoroutine goroutine;
    guint8 *staged; /* by its runtime; it comes and goes with the regions */
    gsize staged_size;
    char **kernel_stack; /* leaf first; NULL unless it was wanted and the thread was waiting */
    /* For the snapshot's user. A pass clears it unless the thread has not run. */
    const PmStack *stack;
    gboolean holds_gil; /* likewise */
    /* Sets, from its thread-locals and from globals, at the instant of its stack; or NULL. */
    char *local_experiments, *global_experiments;

    /* Kept from pass to pass. */
    int files[PM_THREAD_FILE_COUNT]; /* open descriptors plus one; 0 for none */
    PmDescriptor descriptor;
    guint64 asleep_at_run; /* its run count when it was copied asleep; else 0 */
    gsize reach;           /* how much to copy of a stack whose top is not known */
    guint64 other_stack;   /* an address in the second region; 0 if none was needed */
    gboolean exists, wants_kernel, only_running;
    gboolean has_had_children;
    guint passes_in_crowd; /* in a row */
    PmRest rest;
    PmRunState run;
    gint64 cpu_time;        /* as of the last pm_thread_run_count */
    guint64 last_run_count; /* likewise */
    gint64 looked_at;       /* just before that */
    gint64 ran_after;       /* the last look that found a smaller count; 0 if none did */
    gint64 recent_cpu_time; /* a sum that fades from pass to pass */
    gint64 counted_cpu_time;
    gint64 spared_until, spared_for; /* so that a call which a stop undoes can get through */
} PmThread;

/* Whether nobody wants its stack of this capture. */
static inline gboolean pm_thread_is_skipped(const PmThread *thread)
{
    return thread->only_running && thread->state != PM_STATE_RUNNING;
}

PmThread *pm_thread_create(int tid);
void pm_thread_destroy(PmThread *thread);
void pm_thread_drop_copy(PmThread *thread);
gsize pm_thread_copy_size(const PmThread *thread);

/* Drops the stack and the experiments, so that the next pass takes them anew. */
void pm_thread_forget(PmThread *thread);

/* As pm_read_text_at, for one of the thread's files in /proc. */
gboolean pm_thread_read_file(const PmThread *thread, int task_dir, const char *name, char *text,
                             gsize capacity);

/* Likewise, and may keep it open if the thread is busy, or if it is PM_THREAD_SCHEDSTAT. */
gboolean pm_thread_reread(PmThread *thread, int task_dir, PmThreadFile file, char *text,
                          gsize capacity);

/* Updates the name, `run.state`, `run.cpu` and `exists`, which it returns. */
gboolean pm_thread_read_stat(PmThread *thread, int task_dir, PmStat *stat);

/* Does nothing for a running thread, or if it is not wanted. */
void pm_thread_read_kernel_stack(PmThread *thread, int task_dir);

/* A number that changes whenever the thread runs; 0 if there is none to be had now. */
guint64 pm_thread_run_count(PmThread *thread, int task_dir);

/*
 * Reads the registers that /proc gives for a thread that is not running, without waking it, and
 * `rest.call`. Failure sets errno, to EAGAIN if it is running after all.
 */
gboolean pm_thread_read_resting_registers(PmThread *thread, int task_dir);
