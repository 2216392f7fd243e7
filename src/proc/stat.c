#include "proc/stat.h"

#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Field numbers as in proc(5). */
enum {
    PARENT = 4,
    FLAGS = 9,
    THREADS = 20,
    START_TIME = 22,
    STACK_START = 28,
    EXIT_SIGNAL = 38,
    CPU
};
enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_USER_WORKER = 0x4000, PF_KTHREAD = 0x200000 };
enum { MAX_STATUS = 1 << 20 }; /* room for the most groups that a process can have */

gboolean pm_stat_parse(const char *text, PmStat *stat)
{
    /* A name can hold any character, so only the last parenthesis surely ends it. */
    const char *opening = strchr(text, '(');
    const char *closing = strrchr(text, ')');
    if (!opening || !closing || closing < opening || closing[1] != ' ' || !closing[2])
        return FALSE;
    guint64 field[CPU + 1];
    const char *at = closing + 3;
    for (int i = PARENT; i <= CPU; i++) {
        char *end;
        field[i] = strtoull(at, &end, 10);
        if (end == at)
            return FALSE;
        at = end;
    }
    *stat = (PmStat){
        .state = closing[2],
        .parent = (int)field[PARENT],
        .is_kernel_thread = (field[FLAGS] & PF_KTHREAD) != 0,
        .is_exiting = (field[FLAGS] & PF_EXITING) != 0,
        .threads = (int)field[THREADS],
        .start_time = field[START_TIME],
        .stack_start = field[STACK_START],
        .exit_signal = (int)field[EXIT_SIGNAL],
        .cpu = (int)field[CPU],
    };
    memcpy(stat->name, opening + 1, MIN((gsize)(closing - opening - 1), sizeof stat->name - 1));
    /* Before io_uring had such threads, that bit marked a virtual CPU. */
    stat->is_io_worker = (field[FLAGS] & PF_IO_WORKER) &&
                         (g_str_has_prefix(stat->name, "iou-") || (field[FLAGS] & PF_USER_WORKER));
    stat->is_kernel_worker = stat->is_io_worker || (field[FLAGS] & PF_USER_WORKER);
    return TRUE;
}

gboolean pm_stat_read(int dir, const char *path, PmStat *stat)
{
    char text[2048];
    return pm_read_text_at(dir, path, text, sizeof text) && pm_stat_parse(text, stat);
}

gboolean pm_stat_of_thread(int task_dir, int tid, PmStat *stat)
{
    char path[32];
    g_snprintf(path, sizeof path, "%d/stat", tid);
    return pm_stat_read(task_dir, path, stat);
}

gboolean pm_stat_of_live(int pid, PmStat *stat)
{
    /* The first thread's file is as good, and does not make the kernel visit every thread. */
    char path[48];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, pid);
    /* A process whose first thread has exited looks like a zombie while the others run. */
    return pm_stat_read(AT_FDCWD, path, stat) && (!stat->is_exiting || stat->threads > 1);
}

gboolean pm_proc_read_text(int id, const char *name, char *text, gsize capacity)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", id, id, name);
    return pm_read_text_at(AT_FDCWD, path, text, capacity);
}

const char **pm_cmdline_words(const GString *cmdline)
{
    GPtrArray *words = g_ptr_array_new();
    for (gsize at = 0; cmdline && at < cmdline->len; at += strlen(cmdline->str + at) + 1)
        g_ptr_array_add(words, cmdline->str + at);
    g_ptr_array_add(words, NULL);
    return (const char **)g_ptr_array_free(words, FALSE);
}

gboolean pm_has_seccomp(int tid)
{
    char status[4096];
    pm_proc_read_text(tid, "status", status, sizeof status);
    return pm_status_number(status, "Seccomp") != 0;
}

guint pm_list_children(int tid, int *pids, guint most)
{
    char text[4096];
    pm_proc_read_text(tid, "children", text, sizeof text);
    guint count = 0;
    for (char *at = text; count < most && (pids[count] = (int)strtol(at, &at, 10)) > 0 && *at;)
        count++;
    return count;
}

GString *pm_status_of_thread(int task_dir, int tid)
{
    char path[32];
    g_snprintf(path, sizeof path, "%d/status", tid);
    return pm_read_file_at(task_dir, path, MAX_STATUS);
}

const char *pm_status_field(const char *status, const char *key)
{
    gsize length = strlen(key);
    for (const char *line = status; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}

gint64 pm_status_number(const char *status, const char *key)
{
    const char *field = pm_status_field(status, key);
    return field ? g_ascii_strtoll(field, NULL, 10) : -1;
}

guint64 pm_status_mask(const char *status, const char *key)
{
    const char *field = pm_status_field(status, key);
    return field ? g_ascii_strtoull(field, NULL, 16) : 0;
}

int pm_status_inner_id(const char *status, int otherwise)
{
    /* The IDs from pmprof's namespace inwards. */
    char *at = (char *)pm_status_field(status, "NSpid");
    int id = otherwise;
    for (; at && g_ascii_isdigit(*at); at += strspn(at, " \t"))
        id = (int)strtol(at, &at, 10);
    return id;
}

int pm_inner_id(int id)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", id);
    g_autoptr(GString) status = pm_read_file_at(AT_FDCWD, path, MAX_STATUS);
    return status ? pm_status_inner_id(status->str, id) : id;
}

gboolean pm_list_ids(int dir, GArray *ids)
{
    _Alignas(struct dirent64) char block[32768];
    ssize_t size = lseek(dir, 0, SEEK_SET);
    while (size >= 0 && (size = getdents64(dir, block, sizeof block)) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(block + at);
            int id = (int)strtol(entry->d_name, NULL, 10);
            if (id > 0)
                g_array_append_val(ids, id);
            at += entry->d_reclen;
        }
    }
    return size == 0;
}
