/* Stacks that are hard to unwind. The first argument picks one. */
#include "target.h"

#include <sys/mman.h>
#include <ucontext.h>

OWN_FRAME static void rest(void)
{
    announce("ready");
    for (;;)
        pause();
}

OWN_FRAME static void on_alarm(int number)
{
    (void)number;
    rest();
    KEEP_FRAME();
}

OWN_FRAME static void interrupted(void)
{
    ualarm(1000, 0);
    for (;;)
        burn(1000);
}

static void handler(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    interrupted();
    KEEP_FRAME();
}

static void handler_on_other_stack(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK}, NULL);
    interrupted();
    KEEP_FRAME();
}

OWN_FRAME static void watch_clock(void)
{
    announce("ready");
    while (seconds() > 0)
        continue;
}

static void vdso(void)
{
    watch_clock();
    KEEP_FRAME();
}

#ifdef __GLIBC__
OWN_FRAME static void fiber_main(void)
{
    rest();
    KEEP_FRAME();
}

/* Above the fiber's stack lies a large heap, full of what look like return addresses. */
static void fiber(void)
{
    enum { STACK = 1 << 16, HEAP = 32 << 20 };
    void **heap = mmap(NULL, HEAP, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < HEAP / sizeof *heap; i++)
        heap[i] = __builtin_return_address(0);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = heap, .ss_size = STACK};
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}
#endif

OWN_FRAME static void dive(int depth)
{
    volatile char frame[200];
    frame[0] = 0;
    if (depth > 1)
        dive(depth - 1);
    else
        rest();
    frame[1] = frame[0];
}

static void *dive_deep(void *unused)
{
    dive(5000);
    KEEP_FRAME();
    return unused;
}

static void deep(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 << 20);
    pthread_t thread;
    pthread_create(&thread, &attributes, dive_deep, NULL);
    pthread_join(thread, NULL);
}

OWN_FRAME static int compare(const void *a, const void *b)
{
    burn(5);
    return *(const int *)a - *(const int *)b;
}

/* Spends its time in libc, and in a callback from there. */
OWN_FRAME static void *use_libc(void *unused)
{
    for (unsigned seed = 1;;) {
        char text[200];
        int *numbers = malloc(100 * sizeof *numbers);
        for (int i = 0; i < 100; i++)
            numbers[i] = rand_r(&seed) % 1000;
        qsort(numbers, 100, sizeof *numbers, compare);
        for (int i = 0; i < 20; i++)
            snprintf(text, sizeof text, "%d %f %s", numbers[i], numbers[i] / 7.0, "text");
        free(numbers);
    }
    return unused;
}

OWN_FRAME static void *await_condition(void *unused)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&never, &lock);
    return unused;
}

static void in_libc(void)
{
    start_thread(await_condition, NULL);
    start_thread(use_libc, NULL);
    usleep(50000);
    rest();
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"handler", handler},
        {"handler-on-other-stack", handler_on_other_stack},
        {"vdso", vdso},
#ifdef __GLIBC__
        {"fiber", fiber},
#endif
        {"deep", deep},
        {"in-libc", in_libc},
        {0},
    };
    int status = run_mode(modes, argc, argv);
    KEEP_FRAME();
    return status;
}
