/*
 * churn THREADS: each keeps 2,000 blocks and replaces them flat out, and none leaks. Beside them,
 * one thread counts EINTRs and another is blocked in a long write. On SIGTERM it exits 0 if all is
 * well.
 */
#include "../target.h"

#include <sys/epoll.h>

enum { BLOCKS = 2000, LONG_WRITE = 1 << 20 };

static volatile sig_atomic_t is_over, was_harmed;
static int ends[2];

static void end(int number)
{
    is_over = number;
}

static void *churn(void *announces)
{
    unsigned *blocks[BLOCKS] = {0}, seed = 1;
    for (long round = 0; !is_over; round++) {
        unsigned at = round < BLOCKS ? round : rand_r(&seed) % BLOCKS;
        was_harmed |= blocks[at] && blocks[at][4] != at;
        free(blocks[at]);
        blocks[at] = malloc(24 + rand_r(&seed) % (round % 4 ? 100 : 3000));
        blocks[at][4] = at;
        if (announces && round == 50 * BLOCKS)
            announce("ready");
    }
    return NULL;
}

static void *wait_for_nothing(void *unused)
{
    block_signal(SIGTERM);
    struct epoll_event event;
    was_harmed |= epoll_wait(epoll_create1(0), &event, 1, -1) != 0;
    return unused;
}

static void *write_long(void *unused)
{
    static char bytes[LONG_WRITE];
    block_signal(SIGTERM);
    was_harmed |= write(ends[1], bytes, sizeof bytes) != sizeof bytes;
    return unused;
}

int main(int argc, char **argv)
{
    signal(SIGTERM, end);
    long threads = number_argument(argc, argv, 1, 1);
    /* With no other thread, malloc takes no lock. */
    if (threads > 1) {
        must(pipe(ends) == 0, "pipe");
        start_thread(wait_for_nothing, NULL);
        start_thread(write_long, NULL);
    }
    while (--threads > 0)
        start_thread(churn, NULL);
    churn(argv);
    _exit(was_harmed);
}
