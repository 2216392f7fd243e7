/* What a process may do to itself. Each mode leaks 50 blocks of 1,000 bytes in `leak`, afterwards.
 */
#include "../target.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { LEAKS = 50, SIZE = 1000, NOBODY = 65534, MANY = 200000, THREADS = 4 };

static void *volatile sink;
static char **arguments;

OWN_FRAME static void leak(void)
{
    for (int i = 0; i < LEAKS; i++) {
        errno = EDOM;
        sink = malloc(SIZE);
        must(errno == EDOM, "errno");
    }
    sink = NULL;
}

OWN_FRAME static void churn(long count)
{
    for (long i = 0; i < count; i++) {
        void *volatile block = malloc(8 + i % 500);
        free(block);
    }
}

static void in_child(pid_t child)
{
    if (child == 0) {
        leak();
        exit(0);
    }
    int status;
    must(waitpid(child, &status, 0) == child && status == 0, "the child");
}

static void forks(void)
{
    sink = malloc(1 << 20);
    in_child(fork());
    free(sink);
}

static void clones(void)
{
    churn(1);
    in_child((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void executes(void)
{
    sink = malloc(1 << 20);
    execl(arguments[0], arguments[0], "leak", NULL);
}

static void daemonises(void)
{
    must(daemon(1, 1) == 0, "daemon");
    usleep(200000);
    leak();
}

static void confines_itself(void)
{
    must(chroot("empty") == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0, "chroot");
    in_child(fork());
}

static void changes_user(void)
{
    must(setgid(NOBODY) == 0 && setuid(NOBODY) == 0, "setuid");
    executes();
}

static void unshares(void)
{
    must(unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS) == 0, "unshare");
    in_child(fork());
}

static void closes(void)
{
    must(dup(0) == 3 || dup2(0, 3) == 3, "a descriptor");
    close_range(0, ~0U, 0);
    leak();
}

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void filters_calls(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(rt_sigprocmask),
        ALLOW(clock_gettime),
        ALLOW(getrandom),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
             prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
         "seccomp");
    churn(MANY);
    leak();
}

static void crashes(void)
{
    leak();
    raise(SIGSEGV);
}

static void is_killed(void)
{
    leak();
    raise(SIGKILL);
}

static void on_signal(int number)
{
    (void)number;
    leak(); /* the signal is raised where nothing allocates */
    KEEP_FRAME();
}

OWN_FRAME static void handles(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

static void runs_fiber(void)
{
    static char stack[16384];
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){stack, 0, sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, leak, 0);
    swapcontext(&back, &fiber);
}

/* Each frees what another has allocated, so addresses pass between them all the time. */
static void *pass_blocks(void *name)
{
    static void *shared[8];
    pthread_setname_np(pthread_self(), name);
    for (long i = 0; i < MANY / THREADS; i++)
        free(realloc(__atomic_exchange_n(&shared[i % 8], malloc(24), __ATOMIC_SEQ_CST) ?: malloc(1),
                     48));
    if (strcmp(name, "leaker") == 0)
        leak();
    return (void *)shared;
}

static void runs_threads(void)
{
    pthread_t threads[THREADS];
    void **shared = NULL;
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(pass_blocks, i == 0 ? "leaker" : "passer");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], (void **)&shared);
    for (int i = 0; i < 8; i++)
        free(shared[i]);
}

/* In each round they hold a little more, all at once. */
static void *hold_together(void *barrier)
{
    enum { ROUNDS = 20, BLOCKS = 1000 };
    void *blocks[BLOCKS + ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < BLOCKS + round; i++)
            sink = blocks[i] = malloc(SIZE);
        pthread_barrier_wait(barrier);
        for (int i = 0; i < BLOCKS + round; i++)
            free(blocks[i]);
    }
    return NULL;
}

static void peaks_together(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(hold_together, &barrier);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Children are stopped and killed at any instruction, some while they hold a slot of the ring. */
static void kills_children(void)
{
    for (int i = 0; i < 60; i++) {
        pid_t child = fork();
        if (child == 0)
            churn(LONG_MAX);
        usleep(2000);
        kill(child, SIGSTOP);
        churn(MANY / 10);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    leak();
}

/* The libraries take turns at one address. */
static void loads_plugins(void)
{
    for (char **path = arguments + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW | RTLD_DEEPBIND);
        must(library != NULL, "dlopen");
        free(((void *(*)(void *))dlsym(library, "run"))(malloc(SIZE)));
        dlclose(library);
    }
    leak();
}

static void serves(void)
{
    sigset_t end = block_signal(SIGUSR1);
    leak();
    sink = strdup("still in use");
    churn(1000);
    announce("ready");
    sigwait(&end, &(int){0});
    churn(MANY);
    announce("done");
}

/* Its only thread holds memory while it works, and none while it idles. */
static void works_in_bursts(void)
{
    announce("ready");
    for (;;) {
        sink = malloc(64 << 20);
        for (clock_t began = clock(); clock() - began < CLOCKS_PER_SEC / 2;)
            burn(100000);
        free(sink);
        usleep(300000);
    }
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"leak", leak},
                                 {"fork", forks},
                                 {"clone", clones},
                                 {"exec", executes},
                                 {"daemon", daemonises},
                                 {"chroot", confines_itself},
                                 {"setuid", changes_user},
                                 {"unshare", unshares},
                                 {"close", closes},
                                 {"seccomp", filters_calls},
                                 {"crash", crashes},
                                 {"kill", is_killed},
                                 {"signal", handles},
                                 {"fiber", runs_fiber},
                                 {"threads", runs_threads},
                                 {"together", peaks_together},
                                 {"children", kills_children},
                                 {"plugins", loads_plugins},
                                 {"serve", serves},
                                 {"bursts", works_in_bursts},
                                 {0}};
    arguments = argv;
    return run_mode(modes, argc, argv);
}
