/*
 * A process whose threads wait as the mode says, for pmprof to make calls in. Its mallctl
 * stands in for jemalloc's, to do what that cannot be made to: it clobbers all that a function may,
 * blocks while the file "hold" exists, and crashes if "crash" does.
 */
#include "filter.h"

#include <errno.h>
#include <fenv.h>
#include <poll.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <ucontext.h>

enum { VECTORS = 16, VECTOR_WORDS = 4, MARK = 4242 };

static volatile sig_atomic_t handled, is_ending;

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
    must(name && !old == !old_size && !new == !new_size, "mallctl's arguments");
    must(((uintptr_t)__builtin_frame_address(0) & 15) == 0, "a misaligned stack");
    if (access("hold", F_OK) == 0)
        must(write(1, "holding\n", 8) > 0, "write");
    while (access("hold", F_OK) == 0)
        usleep(1000);
    if (access("crash", F_OK) == 0)
        *(volatile int *)(uintptr_t)new_size = 0; /* NOLINT: the fault is the point */
    if (old)
        *(size_t *)old = MARK;
    fesetround(FE_TOWARDZERO);
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vzeroall");
#else
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23\nmovi v\\n\\().2d, 0\n.endr" ::
                         : "memory");
#endif
    errno = EDOM;
    return 0;
}

#define ALL_VECTORS                                                                                \
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

/* An epoll_wait with known values in the vector registers, in others, and in the red zone. */
OWN_FRAME static long wait_with_canaries(int epoll, long timeout)
{
    static uint64_t before[VECTORS][VECTOR_WORDS], after[VECTORS][VECTOR_WORDS];
    static struct epoll_event event;
    for (int i = 0; i < VECTORS * VECTOR_WORDS; i++)
        before[i / VECTOR_WORDS][i % VECTOR_WORDS] += 0x0101010101010101 * (uint64_t)(i + 1);
#ifdef __x86_64__
    register long r10 __asm__("r10") = timeout, r8 __asm__("r8") = 8, r9 __asm__("r9") = 9;
    register long r12 __asm__("r12") = 12, r13 __asm__("r13") = 13, r14 __asm__("r14") = 14;
    long result = SYS_epoll_wait, red_zone = MARK;
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                     "vmovdqu \\n*32+%[before], %%ymm\\n\n"
                     ".endr\n"
                     "mov %%rbx, -128(%%rsp); syscall; sub -128(%%rsp), %%rbx\n"
                     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                     "vmovdqu %%ymm\\n, \\n*32+%[after]\n"
                     ".endr"
                     : "+a"(result), "+b"(red_zone), "+r"(r8), "+r"(r9), "+r"(r10), "+r"(r12),
                       "+r"(r13), "+r"(r14), [after] "=m"(after)
                     : "D"(epoll), "S"(&event), "d"(1), [before] "m"(before)
                     : "rcx", "r11", "memory");
    int are_kept = r8 == 8 && r9 == 9 && r10 == timeout && r12 == 12 && r13 == 13 && r14 == 14;
#else
    register long x0 __asm__("x0") = epoll, x1 __asm__("x1") = (long)&event, x2 __asm__("x2") = 1;
    register long x3 __asm__("x3") = timeout, x4 __asm__("x4") = 0, x7 __asm__("x7") = 7;
    register long x8 __asm__("x8") = SYS_epoll_pwait, x16 __asm__("x16") = 16;
    __asm__ volatile(".irp n," ALL_VECTORS "\nldr q\\n, [%[before], \\n*16]\n.endr\n"
                     "svc 0\n"
                     ".irp n," ALL_VECTORS "\nstr q\\n, [%[after], \\n*16]\n.endr"
                     : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3), "+r"(x4), "+r"(x7), "+r"(x8),
                       "+r"(x16)
                     : [before] "r"(before), [after] "r"(after)
                     : "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "memory");
    long result = x0, red_zone = 0; /* there is none */
    int are_kept = x2 == 1 && x3 == timeout && x7 == 7 && x8 == SYS_epoll_pwait && x16 == 16;
#endif
    must(are_kept && red_zone == 0, "a spoilt register or red zone");
    must(memcmp(before, after, sizeof before) == 0, "a spoilt vector register");
    return result;
}

static void on_signal(int number)
{
    handled += number != SIGTERM;
    is_ending |= number == SIGTERM;
}

/* Checks its state after each wait. SIGTERM must end the wait; it then prints its counts. */
static void check_waits(long timeout)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){other_stack, 0, sizeof other_stack}, NULL);
    signal(SIGRTMIN, on_signal);
    signal(SIGTERM, on_signal);
    sigset_t mask = block_signal(SIGUSR2), now = mask;
    fesetround(FE_UPWARD);
    int epoll = epoll_create1(0), needless = 0, timeouts = 0;
    announce("ready");
    while (!is_ending) {
        int handled_before = handled;
        errno = MARK;
        long result = wait_with_canaries(epoll, timeout);
        must(*(volatile int *)&errno == MARK, "a spoilt errno");
        must(result == 0 || result == -EINTR, "a spoilt result");
        needless += result == -EINTR && handled == handled_before && !is_ending;
        timeouts += result == 0;
        burn(timeout == 1 ? 1000000 : 0);
        stack_t stack;
        sigaltstack(NULL, &stack);
        sigprocmask(SIG_BLOCK, NULL, &now);
        must(stack.ss_sp == other_stack && stack.ss_flags == 0, "a spoilt signal stack");
        must(memcmp(&now, &mask, sizeof(uint64_t)) == 0, "a spoilt signal mask");
        must(fegetround() == FE_UPWARD, "a spoilt rounding mode");
    }
    printf("{\"signals\": %d, \"eintr\": %d, \"timeouts\": %d}\n", handled, needless, timeouts);
}

static void endless(void)
{
    check_waits(-1);
}

static void ticking(void)
{
    check_waits(60);
}

/* It sleeps so briefly that it is mostly caught on its way into the wait. */
static void hurried(void)
{
    check_waits(1);
}

static void rest(void)
{
    announce("ready");
    for (;;)
        pause();
}

/* The signal is let through only during the wait, which is how such a loop avoids a race. */
static void masked(void)
{
    signal(SIGTERM, on_signal);
    sigset_t none, now;
    sigemptyset(&none);
    block_signal(SIGTERM);
    announce("ready");
    must(ppoll(NULL, 0, NULL, &none) < 0 && is_ending, "ppoll");
    sigprocmask(SIG_BLOCK, NULL, &now);
    must(sigismember(&now, SIGTERM), "a spoilt signal mask");
}

static void patient(void)
{
    announce("ready");
    poll(NULL, 0, 3600 * 1000);
}

static void locked(void)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    announce("ready");
    pthread_barrier_wait(&barrier);
}

static void rest_in_handler(int number)
{
    if (write(STDOUT_FILENO, "ready\n", 6) < 0)
        _exit(number);
    for (;;)
        pause();
}

static void handler(void)
{
    announce("raising");
    signal(SIGUSR1, rest_in_handler);
    raise(SIGUSR1);
}

static void fiber(void)
{
#ifdef __GLIBC__
    char stack[1 << 14];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){stack, 0, sizeof stack};
    makecontext(&context, rest, 0);
    setcontext(&context);
#endif
}

/* AArch64 allows no thread a smaller stack. */
enum { USED_STACK = 128 << 10 };

static void *rest_as_thread(void *unused)
{
    char used[USED_STACK];
    __asm__ volatile("" : : "r"(used) : "memory");
    rest();
    return unused;
}

static void join_thread(size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, USED_STACK + stack_size);
    must(pthread_create(&thread, &attributes, rest_as_thread, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

static void cramped(void)
{
    join_thread(48 << 10);
}

static void roomy(void)
{
    join_thread(128 << 10);
}

/* The filter that kills is not the newest. */
static void deadly(void)
{
#ifdef SYS_access
    filter_syscall(SYS_access, SECCOMP_RET_KILL);
#else
    filter_syscall(SYS_faccessat, SECCOMP_RET_KILL);
#endif
    filter_syscall(SYS_reboot, SECCOMP_RET_ERRNO | EPERM);
    rest();
}

static void filtered(void)
{
    filter_syscall(SYS_reboot, SECCOMP_RET_ERRNO | EPERM);
    rest();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"endless", endless},
                                 {"ticking", ticking},
                                 {"hurried", hurried},
                                 {"masked", masked},
                                 {"patient", patient},
                                 {"locked", locked},
                                 {"handler", handler},
                                 {"fiber", fiber},
                                 {"cramped", cramped},
                                 {"roomy", roomy},
                                 {"deadly", deadly},
                                 {"filtered", filtered},
                                 {0}};
    return run_mode(modes, argc, argv);
}
