/* The input is read as each file of /proc in turn. */
#include "fake_process.h"
#include "fuzz.h"

#include "base/file.h"
#include "capture/run_state.h"
#include "container/cgroup.h"
#include "proc/kernel_stack.h"
#include "proc/smaps.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TID = 1 };

static const char *const thread_files[] = {"1/stat",    "1/status", "1/schedstat", "1/sched",
                                           "1/syscall", "1/wchan",  "1/stack"};
static char *task_path;
static int task_dir, content;

static void remove_task_dir(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(thread_files); i++)
        unlinkat(task_dir, thread_files[i], 0);
    unlinkat(task_dir, "1", AT_REMOVEDIR);
    rmdir(task_path);
}

/* All of its files are links to `content`. */
static void make_task_dir(void)
{
    task_path = g_dir_make_tmp("pmprof-fuzz-XXXXXX", NULL);
    g_assert_nonnull(task_path);
    task_dir = open(task_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    content = pm_memory_file("", 0, NULL);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", content);
    g_assert_no_errno(mkdirat(task_dir, "1", 0700));
    for (gsize i = 0; i < G_N_ELEMENTS(thread_files); i++)
        g_assert_no_errno(symlinkat(link, task_dir, thread_files[i]));
    g_assert_no_errno(atexit(remove_task_dir));
}

static void read_as_thread(const uint8_t *data, size_t size)
{
    if (!task_path)
        make_task_dir();
    g_assert_no_errno(ftruncate(content, 0));
    g_assert_cmpint(pwrite(content, data, size, 0), ==, size);
    PmThread *thread = pm_thread_create(TID);
    PmStat stat;
    if (pm_thread_read_stat(thread, task_dir, &stat))
        g_assert_cmpuint(strlen(thread->name), <, sizeof thread->name);
    pm_thread_run_count(thread, task_dir);
    pm_run_state_read(thread, task_dir, 1, (PmHold){0});
    if (pm_thread_read_resting_registers(thread, task_dir))
        g_assert_true(pm_register_known(&thread->registers, (guint)pm_arch.sp));
    pm_thread_destroy(thread);
    g_strfreev(pm_kernel_stack_read(task_dir, TID));
}

static void check_maps(const PmMaps *maps)
{
    const PmMapping *all = (const PmMapping *)maps->mappings->data;
    for (guint i = 0; i < maps->mappings->len; i++) {
        g_assert_true(all[i].start < all[i].end && (i == 0 || all[i - 1].end <= all[i].start));
        g_assert_true(pm_maps_find(maps, all[i].end - 1) == &all[i]);
        g_assert_null(strchr(all[i].path, '\n'));
    }
}

static void read_as_process(const uint8_t *data, size_t size)
{
    g_autoptr(FakeProcess) fake = fake_process_create();
    g_string_append_len(fake->maps, (const char *)data, (gssize)size);
    g_auto(PmSmaps) smaps = {0};
    g_assert_true(pm_smaps_read(fake->process, &smaps, NULL));
    check_maps(smaps.maps);
    pm_smaps_left_out(&smaps);
    gboolean overwritten;
    g_free(pm_process_getenv(fake->process, "PMPROF_EXPERIMENT", &overwritten));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_thread(data, size);
    read_as_process(data, size);
    g_autoptr(GString) text = fuzz_string(data, size);
    pm_status_inner_id(text->str, TID);
    g_auto(PmCgroupName) name = {0};
    pm_cgroup_parse(text->str, &name);
    g_free(pm_cgroup_own_leaf(text->str, "0::/init.scope\n"));
    return 0;
}
