#include "proc/process.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "proc/attach_refusal.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PROC_FILE_LIMIT = 256 << 20 };

static gsize read_through(int tid, guint64 address, void *buffer, gsize size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {GSIZE_TO_POINTER(address), size};
    ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return got < 0 ? 0 : (gsize)got;
}

static gsize read_memory(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    return read_through(((const PmProcess *)memory)->reader, address, buffer, size);
}

static gsize read_task_memory(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    return read_through(((const PmTaskMemory *)memory)->tid, address, buffer, size);
}

PmTaskMemory pm_task_memory(int tid)
{
    return (PmTaskMemory){{read_task_memory}, tid};
}

int pm_process_open_file(const PmProcess *process, const char *name, int flags)
{
    if (process->offline)
        return process->offline->open_proc(process->offline, name);
    char path[64];
    g_snprintf(path, sizeof path, "%d/%s", process->reader, name);
    return openat(process->task_dir, path, flags | O_CLOEXEC);
}

GString *pm_process_read_file(const PmProcess *process, const char *name)
{
    pm_autofd int fd = pm_process_open_file(process, name, O_RDONLY);
    return fd < 0 ? NULL : pm_read_all(fd, PROC_FILE_LIMIT);
}

/* Threads are listed oldest first, and the oldest is the least likely to exit next. */
static gboolean choose_reader(PmProcess *process, PmStat *stat)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
    pm_list_ids(process->task_dir, tids);
    for (guint i = 0; i < tids->len; i++) {
        process->reader = g_array_index(tids, int, i);
        if (pm_stat_of_thread(process->task_dir, process->reader, stat) && !stat->is_exiting)
            return TRUE;
    }
    return FALSE;
}

static gboolean check_proc_is_ours(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (self && strtol(self, NULL, 10) == getpid())
        return TRUE;
    return pm_fail(error, PM_ERROR_FAILED,
                   "/proc is missing or belongs to another PID namespace.\n"
                   "Fix: start pmprof with 'unshare --mount-proc', or give nsenter -m as well.");
}

static gboolean open_directories(PmProcess *process, int pid, GError **error)
{
    g_autofree char *status_path = g_strdup_printf("/proc/%d/status", pid);
    g_autoptr(GString) status = pm_read_file_at(AT_FDCWD, status_path, PROC_FILE_LIMIT);
    if (!status)
        return pm_refusal_explain_missing(pid, error);
    process->pid = (int)pm_status_number(status->str, "Tgid");
    process->uid = (uid_t)pm_status_number(status->str, "Uid");
    process->gid = (gid_t)pm_status_number(status->str, "Gid");
    g_autofree char *path = g_strdup_printf("/proc/%d", process->pid);
    process->dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    process->task_dir = openat(process->dir, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    PmStat reader;
    if (!pm_stat_read(process->dir, "stat", &process->stat) || !choose_reader(process, &reader))
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", pid);
    process->stat.stack_start = reader.stack_start;
    if (process->stat.is_kernel_thread)
        return pm_fail(error, PM_ERROR_FAILED,
                       "%d (%s) is a kernel thread, which has no user stack.\n"
                       "Fix: choose an ordinary process.",
                       pid, process->stat.name);
    return TRUE;
}

/* Failure sets errno: ENOEXEC for a 32-bit program, whose entries are half as wide. */
static gboolean read_auxiliary_vector(PmProcess *process)
{
    g_autoptr(GString) vector = pm_process_read_file(process, "auxv");
    if (!vector)
        return FALSE;
    gboolean narrow = FALSE;
    for (gsize at = 0; at + sizeof(Elf64_auxv_t) <= vector->len; at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        memcpy(&entry, vector->str + at, sizeof entry);
        narrow |= entry.a_type > G_MAXUINT32;
        if (entry.a_type == AT_RANDOM)
            process->at_random_address = entry.a_un.a_val;
        else if (entry.a_type == AT_ENTRY)
            process->entry_point = entry.a_un.a_val;
    }
    errno = narrow ? ENOEXEC : ESRCH;
    return !narrow && process->at_random_address != 0;
}

static gboolean read_program(PmProcess *process)
{
    char link[32], path[PATH_MAX];
    g_snprintf(link, sizeof link, "%d/exe", process->reader);
    ssize_t size = readlinkat(process->task_dir, link, path, sizeof path);
    if (size < 0)
        return FALSE;
    process->program = g_strndup(path, (gsize)size);
    pm_path_strip_deleted(process->program);
    return TRUE;
}

static gboolean identify(PmProcess *process, GError **error)
{
    /* The AT_RANDOM value comes first, so that an exec during the other reads shows later. */
    if (read_auxiliary_vector(process) &&
        pm_memory_read(&process->memory, process->at_random_address, process->at_random,
                       sizeof process->at_random) &&
        read_program(process))
        return TRUE;
    if (errno == ENOEXEC)
        return pm_fail(error, PM_ERROR_FAILED,
                       "process %d is a 32-bit program; pmprof reads 64-bit ones", process->pid);
    if (errno == EACCES || errno == EPERM || errno == ENOSYS)
        return pm_process_explain_refusal(process, error);
    return pm_fail(error, PM_ERROR_GONE, "process %d has exited or is starting another program",
                   process->pid);
}

PmProcess *pm_process_open(int pid, GError **error)
{
    g_autoptr(PmProcess) process = g_new(PmProcess, 1);
    *process = (PmProcess){.memory = {read_memory}, .dir = -1, .task_dir = -1};
    if (!check_proc_is_ours(error) || !open_directories(process, pid, error) ||
        !identify(process, error))
        return NULL;
    return g_steal_pointer(&process);
}

static gsize read_offline(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const PmMemory *kept = ((const PmProcess *)memory)->offline->memory;
    return kept->read(kept, address, buffer, size);
}

PmProcess *pm_process_from_offline(const PmOfflineProcess *offline)
{
    PmProcess *process = g_new(PmProcess, 1);
    *process = (PmProcess){.memory = {read_offline}, .offline = offline, .dir = -1, .task_dir = -1};
    return process;
}

void pm_process_close(PmProcess *process)
{
    pm_close(&process->dir);
    pm_close(&process->task_dir);
    g_free(process->program);
    g_free(process);
}

static gboolean has_at_random(const PmProcess *process)
{
    /* A fork has the same AT_RANDOM and could have the reader's ID, but not a place in task_dir. */
    char reader[16];
    g_snprintf(reader, sizeof reader, "%d", process->reader);
    guint8 mark[sizeof process->at_random];
    return pm_memory_read(&process->memory, process->at_random_address, mark, sizeof mark) &&
           memcmp(mark, process->at_random, sizeof mark) == 0 &&
           fstatat(process->task_dir, reader, &(struct stat){0}, 0) == 0;
}

gboolean pm_process_check(PmProcess *process, GError **error)
{
    PmStat reader;
    if (process->offline || has_at_random(process))
        return TRUE;
    if (!choose_reader(process, &reader))
        return pm_fail(error, PM_ERROR_GONE, "process %d has exited", process->pid);
    return has_at_random(process) ||
           pm_fail(error, PM_ERROR_GONE, "process %d has exited or started another program",
                   process->pid);
}

gint64 pm_process_start_seconds(const PmProcess *process)
{
    struct timespec since_boot;
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return time(NULL) - since_boot.tv_sec + (gint64)process->stat.start_time / sysconf(_SC_CLK_TCK);
}

char *pm_process_getenv(const PmProcess *process, const char *name, gboolean *overwritten)
{
    g_autoptr(GString) block = pm_process_read_file(process, "environ");
    gsize length = strlen(name);
    /* A core has the environment only in its memory. */
    *overwritten = process->offline != NULL;
    for (gsize at = 0; block && at < block->len; at += strlen(block->str + at) + 1) {
        const char *entry = block->str + at;
        if (strncmp(entry, name, length) == 0 && entry[length] == '=') {
            *overwritten = FALSE;
            return g_strdup(entry + length + 1);
        }
        *overwritten |= !strchr(entry, '=');
    }
    return NULL;
}

gboolean pm_process_check_untraced(const PmProcess *process, GError **error)
{
    enum { TRACER_POLLS = 50 };
    gint64 tracer = 0;
    for (int i = 0; i < TRACER_POLLS; i++, pm_sleep(2 * PM_MILLISECOND)) {
        g_autoptr(GString) status = pm_process_read_file(process, "status");
        tracer = status ? pm_status_number(status->str, "TracerPid") : 0;
        if (tracer <= 0)
            return TRUE;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", (int)tracer);
    PmStat stat = {.name = "unknown"};
    pm_stat_read(AT_FDCWD, path, &stat);
    return pm_fail(error, PM_ERROR_DENIED,
                   "cannot attach to process %d: it is already traced by process %d (%s).\n"
                   "Fix: detach that debugger or tracer first.",
                   process->pid, (int)tracer, stat.name);
}

gboolean pm_process_explain_refusal(const PmProcess *process, GError **error)
{
    g_autoptr(GString) status = pm_process_read_file(process, "status");
    return pm_refusal_explain(process->pid, process->dir, status, error);
}
