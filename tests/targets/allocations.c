/* Allocates from a few stacks, each with a known trend. Sizes are jemalloc's own size classes. */
#include "target.h"

#include <poll.h>

enum { TABLE = 1000, ROW = 1024, ENTRY = 256, SCRATCH = 4096, BURST = 8 << 20 };

static void *volatile sink;

static inline __attribute__((always_inline)) void *new_row(void)
{
    return calloc(1, ROW);
}

OWN_FRAME static void load_table(void)
{
    for (int i = 0; i < TABLE; i++)
        sink = new_row();
}

OWN_FRAME static void remember(void)
{
    sink = malloc(ENTRY);
}

OWN_FRAME static void use_scratch(void)
{
    sink = malloc(SCRATCH);
    free(sink);
}

OWN_FRAME static void append(long length)
{
    static char *array;
    if ((length & (length - 1)) == 0) {
        sink = realloc(array, 2 * length * ENTRY);
        array = sink;
    }
}

OWN_FRAME static void *burst(void)
{
    return sink = malloc(BURST);
}

OWN_FRAME static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 0)
        descend(depth - 1);
    else
        sink = malloc(ENTRY);
    KEEP_FRAME();
}

static void once(void)
{
    load_table();
    use_scratch();
    descend(1100);
}

static void serve(long requests)
{
    load_table();
    void *large = NULL;
    for (long i = 1; i != requests; i++) {
        remember();
        use_scratch();
        append(i);
        large = i == 100 ? burst() : large;
        if (i == 160)
            free(large);
        if (i == 200)
            announce("ready");
        poll(NULL, 0, 2);
    }
}

static void batch(void)
{
    serve(401);
}

static void service(void)
{
    serve(0);
}

/* Holds still until SIGUSR1, and then exits. */
static void idle(void)
{
    sigset_t set = block_signal(SIGUSR1);
    load_table();
    announce("ready");
    struct timespec none = {0};
    while (sigtimedwait(&set, NULL, &none) < 0)
        poll(NULL, 0, 50);
    remember();
}

static void *work(void *unused)
{
    load_table();
    return unused;
}

static void headless(void)
{
    start_thread(work, NULL);
    printf("flushed at exit\n");
    pthread_exit(NULL);
}

static void hoard(void)
{
    for (int i = 0; i < 80000; i++)
        __asm__ volatile("" ::"r"(malloc(100)));
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    return run_mode((const Mode[]){{"once", once},
                                   {"batch", batch},
                                   {"service", service},
                                   {"idle", idle},
                                   {"headless", headless},
                                   {"hoard", hoard},
                                   {0}},
                    argc, argv);
}
