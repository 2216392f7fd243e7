#include "units.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/stop.h"
#include "capture/tracer.h"
#include "memory/page_copier.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXEC_STATUS = 7, TIME_LIMIT_SECONDS = 60 };

/* In memory that is shared with the child. */
typedef struct {
    _Atomic int bystander, replacer;
    _Atomic gboolean may_exec;
    gboolean was_killed;
} Stage;

static void *stand_by(void *data)
{
    ((Stage *)data)->bystander = gettid();
    for (;;)
        pause();
    return NULL;
}

static void exec_on_cue(Stage *stage)
{
    /* It also ends the test, should the two wait for each other. */
    alarm(TIME_LIMIT_SECONDS);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama, the tracer is a sibling */
    pthread_create(&(pthread_t){0}, NULL, stand_by, stage);
    while (!stage->may_exec)
        pm_sleep(PM_MILLISECOND);
    execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    _exit(1);
}

static gboolean seize_during_exec(void *data)
{
    Stage *stage = data;
    if (stage->may_exec || !pm_stop_ask(stage->bystander))
        return TRUE;
    stage->may_exec = TRUE;
    siginfo_t event;
    while (!pm_stop_peek(stage->bystander, 0, &event) || event.si_code == CLD_TRAPPED)
        pm_sleep(PM_MILLISECOND);
    stage->was_killed = TRUE;
    pm_stop_ask(stage->replacer);
    return FALSE;
}

TEST(an_exec_between_the_stops_of_two_threads_is_no_deadlock)
{
    Stage *stage =
        mmap(NULL, sizeof *stage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0)
        exec_on_cue(stage);
    assert_true(child > 0);
    stage->replacer = child;
    while (stage->bystander == 0)
        pm_sleep(PM_MILLISECOND);
    PmTracer *tracer = pm_tracer_create();
    assert_true(pm_tracer_run(tracer, seize_during_exec, stage, NULL));
    pm_tracer_destroy(tracer);
    stage->may_exec = TRUE;
    int status;
    /* The kernel lets go of the child a moment after the tracer's thread has been joined. */
    do
        assert_int_equal(waitpid(child, &status, 0), child);
    while (WIFSTOPPED(status));
    assert_true(stage->was_killed);
    assert_int_equal(status, W_EXITCODE(EXEC_STATUS, 0));
    munmap(stage, sizeof *stage);
}

/* This process, as if it had just one mapping. A sanitizer's would take long to scan. */
typedef struct {
    PmOfflineProcess offline;
    guint8 *heap;
    gsize size;
} Self;

static int open_own(const PmOfflineProcess *offline, const char *name)
{
    const Self *self = (const Self *)offline;
    g_autofree char *path = g_build_filename("/proc/self", name, NULL);
    if (!g_str_equal(name, "maps"))
        return open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *line =
        g_strdup_printf("%p-%p rw-p 0 00:00 0\n", self->heap, self->heap + self->size);
    int fd = pm_memory_file(line, strlen(line), NULL);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

TEST(a_copier_follows_a_mapping_that_keeps_growing)
{
    const gsize step = 64 << 10, most = 4 * step;
    g_autoptr(PmProcess) live = pm_process_open(getpid(), NULL);
    Self self = {{&live->memory, open_own},
                 mmap(NULL, most, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    g_autoptr(PmProcess) process = pm_process_from_offline(&self.offline);
    g_autoptr(PmMemorySnapshot) snapshot = pm_memory_snapshot_create(NULL);
    g_autoptr(PmPageCopier) copier = pm_page_copier_open(process, snapshot, NULL);
    for (self.size = step; self.size <= most; self.size += step) {
        memset(self.heap, (int)(self.size / step), self.size);
        assert_true(pm_page_copier_scan(copier, PM_NEVER, NULL));
        assert_true(pm_page_copier_copy(copier, NULL, PM_NEVER, NULL));
        assert_memory_equal(pm_memory_snapshot_at(snapshot, GPOINTER_TO_SIZE(self.heap), self.size),
                            self.heap, self.size);
    }
    munmap(self.heap, most);
}
