/*
 * chaos SEED [LIFE]: starts and ends threads, signals them, forks, and now and then replaces
 * itself by exec. It checks every result, and exits 1 at the first that is wrong. When the file
 * "stop" appears, it prints how many steps it made.
 */
#include "target.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum { WORKERS = 4, STEPS_IN_A_LIFE = 400, TERMS = 200000 };

static atomic_int handled;

static void on_signal(int number)
{
    handled += number != 0;
}

/* Keeps sums in general and vector registers, where a careless tracer would spoil them. */
static void *add_up(void *unused)
{
    long whole = 0;
    double real = 0;
    for (long i = 1; i <= TERMS; i++) {
        whole += i;
        real += (double)i;
        __asm__ volatile("" : "+r"(whole));
    }
    must(whole == (long)TERMS * (TERMS + 1) / 2 && real == (double)whole, "a wrong sum");
    return unused;
}

static void churn_threads(void)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start_thread(add_up, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

static void *await_signals(void *count)
{
    for (double start = seconds(); handled < (long)count; add_up(NULL))
        must(seconds() - start < 60, "a lost signal");
    return NULL;
}

static void exchange_signals(long count)
{
    handled = 0;
    pthread_t receiver = start_thread(await_signals, (void *)count);
    for (long i = 0; i < count; i++)
        must(pthread_kill(receiver, SIGRTMIN) == 0, "pthread_kill");
    pthread_join(receiver, NULL);
    must(handled == count, "a doubled signal");
}

static void run_child(int code, int with_exec)
{
    char command[32];
    snprintf(command, sizeof command, "exit %d", code);
    pid_t child = fork();
    must(child >= 0, "fork");
    if (child == 0) {
        add_up(NULL);
        if (with_exec)
            execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(code);
    }
    int status;
    must(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == code,
         "a child's status");
}

/* From a thread other than the first, whose ID the exec then changes. */
static void *replace_self(void *argv)
{
    execv("/proc/self/exe", argv);
    must(0, "exec");
    return NULL;
}

int main(int argc, char **argv)
{
    long life = number_argument(argc, argv, 2, 0);
    unsigned seed = (unsigned)(number_argument(argc, argv, 1, 1) + life);
    signal(SIGRTMIN, on_signal);
    announce("ready");
    for (int step = 0; step < STEPS_IN_A_LIFE; step++) {
        if (access("stop", F_OK) == 0) {
            printf("{\"steps\": %ld}\n", life * STEPS_IN_A_LIFE + step);
            return 0;
        }
        int choice = rand_r(&seed) % 4, amount = 1 + rand_r(&seed) % 50;
        if (choice == 0)
            churn_threads();
        else if (choice == 1)
            exchange_signals(amount);
        else
            run_child(amount, choice == 3);
    }
    char next[32];
    snprintf(next, sizeof next, "%ld", life + 1);
    pthread_join(start_thread(replace_self, (char *[]){argv[0], argv[1], next, NULL}), NULL);
}
