/*
 * killed_caller PID COUNT SEED VICTIMS: reads jemalloc's totals COUNT times with pmprof's own
 * code, while it sends SIGRTMIN to the process. Every few readings, at a random instant of one, it
 * kills the process that reads; if VICTIMS is "both", also the tracer. It prints what it did.
 *
 * The commands would spend nearly all their time starting, and few kills would hit a call.
 */
#include "base/clock.h"
#include "base/file.h"
#include "corefile/heap_target.h"
#include "heap/allocator/allocator.h"
#include "inject/caller.h"
#include "target.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

static PmHeapTarget *target;
static PmCaller *caller;
static atomic_int *readings;

static void read_totals(void)
{
    PmAllocatorTotals totals;
    GError *error = NULL;
    if (!pm_jemalloc_allocator.read_by_calls(caller, target->space, &totals, &error)) {
        fprintf(stderr, "%s\n", error->message);
        _exit(1);
    }
    ++*readings;
}

static int tracer(void)
{
    g_autoptr(GString) status = pm_process_read_file(target->process, "status");
    must(status != NULL, "the target's status");
    /* For an instant in each attach and detach, the kernel names the parent instead. */
    gint64 found = pm_status_number(status->str, "TracerPid");
    return found == pm_status_number(status->str, "PPid") ? 0 : (int)found;
}

/* Returns whether the target was in a tracer's hands at the kill. */
static int read_until_killed(GRand *random, int kills_both, int *signals)
{
    int goal = *readings + g_rand_int_range(random, 0, 8), status, found = 0;
    pid_t reader = fork();
    if (reader == 0)
        for (;;)
            read_totals();
    while (*readings < goal || (found = tracer()) == 0) {
        must(waitpid(reader, &status, WNOHANG) == 0, "a reading");
        if (g_rand_int_range(random, 0, 16) == 0)
            *signals += sigqueue(target->process->pid, SIGRTMIN, (union sigval){0}) == 0;
        pm_sleep(20 * PM_MICROSECOND);
    }
    pm_sleep(g_rand_int_range(random, 0, 300) * PM_MICROSECOND);
    int was_traced = tracer() == found;
    kill(reader, SIGKILL);
    if (kills_both)
        kill(found, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    return was_traced;
}

int main(int argc, char **argv)
{
    must(argc == 5 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "arguments");
    prctl(PR_SET_TIMERSLACK, 1);
    static PmSamplerSettings settings = {.allow_calls = TRUE, .call_patience = 60 * PM_SECOND};
    target = pm_heap_target_open(&settings, (int)number_argument(argc, argv, 1, 0), NULL);
    must(target != NULL, "the target");
    caller = pm_caller_create(&settings, target->space);
    readings =
        mmap(NULL, sizeof *readings, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    read_totals();
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)number_argument(argc, argv, 3, 1));
    int kills = 0, signals = 0;
    while (*readings < number_argument(argc, argv, 2, 0))
        kills += read_until_killed(random, g_str_equal(argv[4], "both"), &signals);
    printf("{\"readings\": %d, \"kills\": %d, \"signals\": %d}\n", *readings, kills, signals);
}
