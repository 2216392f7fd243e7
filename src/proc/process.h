/* A live process, for as long as it runs one program; or what a core file keeps of one. */
#pragma once

#include "proc/maps.h"
#include "proc/memory.h"
#include "proc/stat.h"

#include <sys/types.h>

typedef struct PmOfflineProcess PmOfflineProcess;

/* Stands in for /proc. The functions return a descriptor for reading, or -1. */
struct PmOfflineProcess {
    const PmMemory *memory;
    int (*open_proc)(const PmOfflineProcess *offline, const char *name);
    int (*open_path)(const PmOfflineProcess *offline, const char *path);
    /* Only a file that is known to be the mapped one. */
    int (*open_mapped)(const PmOfflineProcess *offline, const PmMapping *mapping);
    int (*open_perf_map)(const PmOfflineProcess *offline);
};

typedef struct {
    PmMemory memory;
    /* NULL for a live process. Otherwise `pid` is only a name, and may be another's by now. */
    const PmOfflineProcess *offline;
    int pid;
    uid_t uid;
    gid_t gid;
    PmStat stat;   /* as it was on opening */
    char *program; /* the executable's path, as the process sees it */
    int dir;       /* /proc/PID; it does not follow a reused PID */
    int task_dir;  /* /proc/PID/task */
    /* A live thread. Once the first thread has exited, only the others lead to the memory. */
    int reader;
    guint64 entry_point;
    /* The AT_RANDOM bytes, whose change reveals an exec. */
    guint64 at_random_address;
    guint8 at_random[16];
} PmProcess;

/* The memory of any thread that may be traced, with no check of which process it is. */
typedef struct {
    PmMemory memory;
    int tid;
} PmTaskMemory;

PmTaskMemory pm_task_memory(int tid);

/* A refusal names its cause and the fix. A thread's ID stands for its process. */
PmProcess *pm_process_open(int pid, GError **error);

/* The caller fills in what it knows. `offline` must outlive the result. */
PmProcess *pm_process_from_offline(const PmOfflineProcess *offline);

void pm_process_close(PmProcess *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmProcess, pm_process_close)

/* Fails with PM_ERROR_GONE once the process has exited or called exec. */
gboolean pm_process_check(PmProcess *process, GError **error);

/* Fails if a debugger holds the process. Another sampler's brief stop is waited out. */
gboolean pm_process_check_untraced(const PmProcess *process, GError **error);

/* For after an EPERM: sets `error` to the cause and its fix, and returns FALSE. */
gboolean pm_process_explain_refusal(const PmProcess *process, GError **error);

/* When it started, in Unix time. */
gint64 pm_process_start_seconds(const PmProcess *process);

/* Opens or reads a file such as `maps` through a live thread. Failure sets errno. */
int pm_process_open_file(const PmProcess *process, const char *name, int flags);
GString *pm_process_read_file(const PmProcess *process, const char *name);

/* A variable of the environment that the process started with, or NULL. */
char *pm_process_getenv(const PmProcess *process, const char *name, gboolean *overwritten);
