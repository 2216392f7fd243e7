/* Runs a helper program under limits, and collects what it prints. */
#pragma once

#include <glib.h>

/* The helpers that outlast a capture. */
#define PM_DAC_PROGRAM "pmprof-dac"
#define PM_TRACER_NAME "pmprof-tracer"
#define PM_HELPER_NAMES ((const char *const[]){PM_DAC_PROGRAM, PM_TRACER_NAME, NULL})

typedef struct {
    char **argv;
    char **environment;
    int input;      /* its standard input */
    const int *fds; /* the child finds these as descriptors PM_CHILD_FIRST_FD and up */
    guint fd_count;
    gint64 time_limit;
    guint64 memory_limit;
    /* Runs in the child before exec, so it may make system calls only. FALSE sets errno. */
    gboolean (*prepare)(void *data);
    void *prepare_data;
    /* Sees the output so far whenever it grows. It may bring `*deadline` forward. */
    void (*watch)(const GString *output, gint64 *deadline, void *data);
    void *watch_data;
    gint64 watch_period; /* if not 0, `watch` is also called this often */
} PmChildSpec;

enum { PM_CHILD_FIRST_FD = 3 };

typedef struct {
    GString *output;
    GString *errors;
    gboolean timed_out;
    int wait_status;
    guint64 memory_limit; /* that it ran under */
} PmChildResult;

void pm_child_result_deinit(PmChildResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmChildResult, pm_child_result_deinit)

/*
 * Fails only if the program cannot be started. The child has its own process group, which is
 * killed at the end. It dies with the caller, and is the first choice of the OOM killer.
 */
gboolean pm_child_run(const PmChildSpec *spec, PmChildResult *result, GError **error);

/*
 * Starts a child like that and returns at once. The caller kills it and waits for it. Its output is
 * thrown away, and `time_limit` is of CPU time.
 */
gboolean pm_child_start(const PmChildSpec *spec, GPid *pid, GError **error);

/* Kills a child's process group, even if it has become nobody's. It does not wait for it. */
void pm_child_kill(GPid pid);

/*
 * The path of a file that is installed with pmprof: beside this program, or in pkglibdir. That is
 * first taken relative to the program, so an installed tree can be moved.
 */
char *pm_child_find_own(const char *name, GError **error);

/* Makes the calling process the first choice of the OOM killer. It makes system calls only. */
void pm_volunteer_for_oom(void);
