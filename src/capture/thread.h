/* One thread's part of a snapshot: its registers and a copy of its stack. */
#pragma once

#include "capture/arch.h"
#include "capture/descriptor.h"
#include "proc/stat.h"
#include "profile/capture.h"

typedef struct {
    guint64 start;
    gsize size;
    guint8 *bytes;
} PmRegion;

/* The stack in use, and the one that it was entered from, as by a handler on a sigaltstack. */
enum { PM_THREAD_REGIONS = 2 };

typedef struct {
    PmMemory stack_memory; /* reads the regions */
    int tid;
    char name[sizeof((PmStat){0}.name)];
    PmState state;
    gint64 pause;
    /* Whether the last pass took the registers and regions. It skips a thread that has not run. */
    gboolean copied;
    PmRegisters registers;
    PmRegion regions[PM_THREAD_REGIONS];
    char **kernel_stack; /* leaf first; NULL unless it was wanted and the thread was waiting */
    /* For the snapshot's user. A pass clears it unless the thread has not run. */
    const PmStack *stack;
    /* Sets, from its thread-locals and from globals, at the instant of its stack; or NULL. */
    char *local_experiments, *global_experiments;

    /* Kept from pass to pass. */
    int schedstat;
    PmDescriptor descriptor;
    guint64 asleep_at_run; /* its run count when it was copied asleep; else 0 */
    gsize reach;           /* how much to copy of a stack whose top is not known */
    guint64 other_stack;   /* an address in the second region; 0 if none was needed */
    gboolean exists, wants_kernel;
    long resting_syscall;        /* when last seen at rest; -1 for none */
    gboolean rested_in_transfer; /* when last seen at rest, a stop would have cut its call short */
    gint64 cpu_time;             /* as of the last pm_thread_run_count */
    gint64 marked_cpu_time, marked_at; /* when cpu_share was worked out */
    double cpu_share;
} PmThread;

PmThread *pm_thread_create(int tid);
void pm_thread_destroy(PmThread *thread);
void pm_thread_drop_copy(PmThread *thread);
gsize pm_thread_copy_size(const PmThread *thread);

/* Drops the stack and the experiments, so that the next pass takes them anew. */
void pm_thread_forget(PmThread *thread);

/* A descriptor through which a single system call tells whether the thread is running. */
int pm_thread_open_probe(const PmThread *thread, int task_dir);
gboolean pm_thread_probe_is_running(int probe);

/* Updates the name, the state and `exists`, which it returns. */
gboolean pm_thread_read_stat(PmThread *thread, int task_dir, PmStat *stat);

/* Does nothing for a running thread, or if it is not wanted. */
void pm_thread_read_kernel_stack(PmThread *thread, int task_dir);

/* A number that changes whenever the thread runs; 0 if there is none to be had now. */
guint64 pm_thread_run_count(PmThread *thread, int task_dir);

/* The part of the time that it ran lately; at the first call, since it started. */
double pm_thread_cpu_share(PmThread *thread, const PmStat *stat);

/*
 * Reads the registers that /proc gives for a thread that is not running, without waking it.
 * Failure sets errno, to EAGAIN if it is running after all.
 */
gboolean pm_thread_read_resting_registers(PmThread *thread, int task_dir);

gboolean pm_thread_has_seccomp(const PmThread *thread, int task_dir);
