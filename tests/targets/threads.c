/* Processes whose threads are in known places. The first argument picks one. */
#include "target.h"

#include <alloca.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static atomic_int arrived;
static char **arguments;
static int argument_count;

static char state_of(long tid)
{
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", tid);
    int fd = open(path, O_RDONLY);
    must(fd >= 0 && read(fd, text, sizeof text - 1) > 0, path);
    close(fd);
    return strrchr(text, ')')[2];
}

static void *announce_when_settled(void *count)
{
    while (arrived < (long)count)
        usleep(1000);
    while (state_of(getpid()) == 'R')
        usleep(1000);
    announce("ready");
    return NULL;
}

static inline __attribute__((always_inline)) void await_job(void)
{
    arrived++;
    for (;;)
        pause(); /* the line that tests look for */
}

OWN_FRAME static void *idle_worker(void *name)
{
    prctl(PR_SET_NAME, name);
    await_job();
    return NULL;
}

OWN_FRAME static void crunch(void)
{
    arrived++;
    for (;;)
        burn(1000);
}

OWN_FRAME static void *busy_worker(void *unused)
{
    prctl(PR_SET_NAME, "spinner");
    crunch();
    KEEP_FRAME();
    return unused;
}

/* The first thread says "ready" itself, so that no other comes or goes afterwards. */
OWN_FRAME static void settle(int others)
{
    while (arrived < others)
        usleep(1000);
    announce("ready");
    for (;;)
        pause();
}

static void start_sleepers(int count)
{
    for (int i = 0; i < count; i++)
        start_thread(idle_worker, "worker");
}

static void mixed(void)
{
    int sleepers = (int)number_argument(argument_count, arguments, 2, 3);
    start_sleepers(sleepers);
    start_thread(busy_worker, NULL);
    settle(sleepers + 1);
}

static void idle(void)
{
    start_sleepers(3);
    settle(3);
}

static void odd_names(void)
{
    start_thread(idle_worker, "a) R 1 (b");
    start_thread(idle_worker, "\033[31m&<\xff\n;x");
    settle(2);
}

static void first_thread_exits(void)
{
    start_sleepers(2);
    start_thread(announce_when_settled, (void *)2);
    pthread_exit(NULL);
}

static void not_dumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    settle(0);
}

/* vfork keeps its caller in state D until the child ends. */
OWN_FRAME static void wait_in_kernel(void)
{
    if (vfork() == 0) {                   // NOLINT(clang-analyzer-*)
        prctl(PR_SET_PDEATHSIG, SIGKILL); // NOLINT(clang-analyzer-*)
        pause();
        _exit(0);
    }
    KEEP_FRAME();
}

static void uninterruptible(void)
{
    start_thread(busy_worker, NULL);
    start_thread(announce_when_settled, (void *)1);
    wait_in_kernel();
    KEEP_FRAME();
}

/* Running at one moment, and in state D the next, for longer than a stop waits. */
static void sinks_often(void)
{
    announce("ready");
    for (;;) {
        burn(1000000);
        pid_t child = vfork(); // NOLINT(clang-analyzer-*)
        if (child == 0) {
            usleep(25000); // NOLINT(clang-analyzer-*)
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
}

static void *short_lived(void *unused)
{
    burn(20000);
    return unused;
}

static void *churn_threads(void *unused)
{
    for (;;)
        pthread_join(start_thread(short_lived, NULL), NULL);
    return unused;
}

static void churn(void)
{
    start_sleepers(3);
    start_thread(churn_threads, NULL);
    start_thread(churn_threads, NULL);
    settle(3);
}

static void spinners(void)
{
    int count = (int)number_argument(argument_count, arguments, 2, 200);
    for (int i = 0; i < count; i++)
        start_thread(busy_worker, NULL);
    settle(count);
}

/* Leaves return addresses behind where the next function's variables will be. */
OWN_FRAME static void litter(int depth)
{
    if (depth > 0)
        litter(depth - 1);
    KEEP_FRAME();
}

OWN_FRAME static void wait_with_buffer(void)
{
    char unused[2000];
    __asm__ volatile("" : : "r"(unused) : "memory");
    await_job();
}

OWN_FRAME static void wait_with_alloca(size_t size)
{
    char *unused = alloca(size);
    __asm__ volatile("" : : "r"(unused) : "memory");
    await_job();
}

OWN_FRAME static void *littered_worker(void *size)
{
    litter(200);
    if (size)
        wait_with_alloca((size_t)size);
    else
        wait_with_buffer();
    KEEP_FRAME();
    return NULL;
}

static void littered(void)
{
    start_thread(littered_worker, NULL);
    start_thread(littered_worker, (void *)1500);
    settle(2);
}

/* Works for 1 ms in every 10, to the beat of the clock, and says how much it really ran. */
static void periodic(void)
{
    sigset_t term = block_signal(SIGTERM);
    announce("ready");
    double start = seconds(), asleep = 0;
    for (long beat = (long)(start * 100) + 1;; beat++) {
        double before = seconds(), left = (double)beat / 100 - before;
        if (left > 0) {
            if (sigtimedwait(&term, NULL, &(struct timespec){0, (long)(left * 1e9)}) > 0)
                break;
            asleep += left;
        }
        while (seconds() < (double)beat / 100 + 0.001)
            burn(100);
    }
    printf("{\"running\": %.4f}\n", 1 - asleep / (seconds() - start));
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"mixed", mixed},
        {"idle", idle},
        {"odd-names", odd_names},
        {"first-thread-exits", first_thread_exits},
        {"not-dumpable", not_dumpable},
        {"uninterruptible", uninterruptible},
        {"sinks-often", sinks_often},
        {"churn", churn},
        {"spinners", spinners},
        {"littered", littered},
        {"periodic", periodic},
        {0},
    };
    arguments = argv;
    argument_count = argc;
    int status = run_mode(modes, argc, argv);
    KEEP_FRAME();
    return status;
}
