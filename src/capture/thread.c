#include "capture/thread.h"

#include "base/clock.h"
#include "base/file.h"
#include "proc/kernel_stack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIRST_REACH = 64 << 10 };

static gsize read_regions(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const PmThread *thread = (const PmThread *)memory;
    for (int i = 0; i < PM_THREAD_REGIONS; i++) {
        const PmRegion *region = &thread->regions[i];
        guint64 offset = address - region->start;
        if (offset < region->size && size > 0) {
            size = MIN(size, region->size - offset);
            memcpy(buffer, region->bytes + offset, size);
            return size;
        }
    }
    return 0;
}

PmThread *pm_thread_create(int tid)
{
    PmThread *thread = g_new(PmThread, 1);
    *thread = (PmThread){
        .stack_memory = {read_regions}, .tid = tid, .reach = FIRST_REACH, .run.waits = -1};
    return thread;
}

void pm_thread_drop_copy(PmThread *thread)
{
    for (int i = 0; i < PM_THREAD_REGIONS; i++) {
        g_free(thread->regions[i].bytes);
        thread->regions[i] = (PmRegion){0};
    }
    g_clear_pointer(&thread->staged, g_free);
    thread->staged_size = 0;
    thread->goroutine = (PmGoroutine){0};
    thread->copied = FALSE;
}

gsize pm_thread_copy_size(const PmThread *thread)
{
    gsize size = thread->staged_size;
    for (int i = 0; i < PM_THREAD_REGIONS; i++)
        size += thread->regions[i].size;
    return size;
}

void pm_thread_forget(PmThread *thread)
{
    thread->stack = NULL;
    thread->holds_gil = FALSE;
    thread->asleep_at_run = 0;
    g_clear_pointer(&thread->local_experiments, g_free);
    g_clear_pointer(&thread->global_experiments, g_free);
}

void pm_thread_destroy(PmThread *thread)
{
    pm_thread_forget(thread);
    pm_thread_drop_copy(thread);
    for (int i = 0; i < PM_THREAD_FILE_COUNT; i++)
        pm_close(&(int){thread->files[i] - 1});
    g_strfreev(thread->kernel_stack);
    g_free(thread);
}

static int open_file(const PmThread *thread, int task_dir, const char *name)
{
    char path[32];
    g_snprintf(path, sizeof path, "%d/%s", thread->tid, name);
    return openat(task_dir, path, O_RDONLY | O_CLOEXEC);
}

gboolean pm_thread_read_file(const PmThread *thread, int task_dir, const char *name, char *text,
                             gsize capacity)
{
    pm_autofd int fd = open_file(thread, task_dir, name);
    return pm_read_text(fd, text, capacity);
}

/* An open file is several times as fast to read, but half of the descriptors stay free. */
static gboolean may_keep_open(int fd)
{
    static struct rlimit limit;
    if (limit.rlim_cur == 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)fd < limit.rlim_cur / 2;
}

gboolean pm_thread_reread(PmThread *thread, int task_dir, PmThreadFile file, char *text,
                          gsize capacity)
{
    static const char *const names[] = {"schedstat", "stat", "sched", "children"};
    int fd = thread->files[file] - 1;
    if (pm_read_text(fd, text, capacity) || (fd >= 0 && file == PM_THREAD_CHILDREN))
        return *text != '\0';
    pm_close(&fd);
    fd = open_file(thread, task_dir, names[file]);
    gboolean is_read = pm_read_text(fd, text, capacity);
    if (!may_keep_open(fd) || (file != PM_THREAD_SCHEDSTAT && thread->recent_cpu_time == 0))
        pm_close(&fd);
    thread->files[file] = fd + 1;
    return is_read;
}

static PmState state_of(char letter)
{
    switch (letter) {
    case 'R':
        return PM_STATE_RUNNING;
    case 'D':
        return PM_STATE_BLOCKED;
    case 'T':
    case 't':
        return PM_STATE_STOPPED;
    default:
        return PM_STATE_SLEEPING;
    }
}

gboolean pm_thread_read_stat(PmThread *thread, int task_dir, PmStat *stat)
{
    char text[2048];
    thread->exists = pm_thread_reread(thread, task_dir, PM_THREAD_STAT, text, sizeof text) &&
                     pm_stat_parse(text, stat) && !stat->is_exiting;
    if (!thread->exists)
        return FALSE;
    g_strlcpy(thread->name, stat->name, sizeof thread->name);
    thread->is_kernel_worker = stat->is_kernel_worker;
    thread->is_io_worker = stat->is_io_worker;
    thread->run.state = state_of(stat->state);
    thread->run.cpu = stat->cpu;
    return TRUE;
}

void pm_thread_read_kernel_stack(PmThread *thread, int task_dir)
{
    g_clear_pointer(&thread->kernel_stack, g_strfreev);
    if (thread->wants_kernel && thread->run.state != PM_STATE_RUNNING)
        thread->kernel_stack = pm_kernel_stack_read(task_dir, thread->tid);
}

/* How often the thread has been given a CPU. Some kernels do not keep count. */
static guint64 count_arrivals(PmThread *thread, int task_dir)
{
    char text[80];
    pm_thread_reread(thread, task_dir, PM_THREAD_SCHEDSTAT, text, sizeof text);
    thread->cpu_time = strtoll(text, NULL, 10);
    const char *last = strrchr(text, ' ');
    return last ? strtoull(last, NULL, 10) : 0;
}

/* How often it has left one. That proves nothing about a thread that is running now. */
static guint64 count_departures(const PmThread *thread, int task_dir)
{
    g_autoptr(GString) status = pm_status_of_thread(task_dir, thread->tid);
    const char *state = status ? pm_status_field(status->str, "State") : NULL;
    if (!state || *state == 'R')
        return 0;
    gint64 waits = pm_status_number(status->str, "voluntary_ctxt_switches");
    gint64 preemptions = pm_status_number(status->str, "nonvoluntary_ctxt_switches");
    return waits < 0 || preemptions < 0 ? 0 : (guint64)waits + (guint64)preemptions;
}

guint64 pm_thread_run_count(PmThread *thread, int task_dir)
{
    gint64 now = pm_now();
    guint64 count = count_arrivals(thread, task_dir) ?: count_departures(thread, task_dir);
    if (count != thread->last_run_count)
        thread->ran_after = thread->looked_at;
    thread->last_run_count = count;
    thread->looked_at = now;
    return count;
}

gboolean pm_thread_read_resting_registers(PmThread *thread, int task_dir)
{
    char text[256];
    if (!pm_thread_read_file(thread, task_dir, "syscall", text, sizeof text))
        return FALSE;

    /* "running", or "-1 SP PC" outside a system call, or "NUMBER ARGUMENT... SP PC". */
    guint64 field[PM_SYSCALL_ARGUMENTS + 3];
    gsize count = 0;
    for (char *at = text, *end; count < G_N_ELEMENTS(field); at = end, count++) {
        field[count] = strtoull(at, &end, 0);
        if (end == at)
            break;
    }
    if (count < 3) {
        errno = EAGAIN;
        return FALSE;
    }
    thread->registers = (PmRegisters){.pc = field[count - 1]};
    pm_register_set(&thread->registers, pm_arch.sp, field[count - 2]);
    for (gsize i = 0; i + 3 < count; i++)
        pm_register_set(&thread->registers, pm_arch.syscall_arguments[i], field[i + 1]);
    thread->rest.call = pm_syscall_of((long)field[0], &thread->registers);
    return TRUE;
}
