/* Builds a glibc heap, prints its own mallinfo as JSON and its malloc_stats, and waits. */
#include "target.h"

#include <malloc.h>

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

static void *volatile kept;

static void fragment(long count, size_t largest)
{
    void **blocks = malloc(count * sizeof *blocks);
    for (long i = 0; i < count; i++)
        blocks[i] = malloc(16 + (size_t)i * 37 % largest);
    for (long i = 0; i < count; i += 2)
        free(blocks[i]);
    kept = blocks;
}

static void *fragment_own_arena(void *barrier)
{
    fragment(3000, 2000);
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
}

static void report_and_wait(void)
{
    announce("heap"); /* stdio allocates its buffer */
    struct mallinfo2 info = mallinfo2();
    printf("{\"system\": %zu, \"mmapped\": %zu, \"in_use\": %zu, \"free\": %zu}\n",
           (size_t)info.arena + info.hblkhd, (size_t)info.hblkhd,
           (size_t)info.uordblks + info.hblkhd, (size_t)info.fordblks);
    printf("[%zu, %zu]\n", (size_t)info.keepcost, (size_t)info.ordblks + info.smblks);
    malloc_stats();
    announce("ready");
    for (;;)
        pause();
}

static void quiet(void)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++)
        start_thread(fragment_own_arena, &barrier);
    pthread_barrier_wait(&barrier);
    kept = malloc(5 << 20);
    fragment(5000, 4000);
    fragment(500, 100); /* small enough for the fastbins */
    report_and_wait();
}

static void shattered(void)
{
    fragment(500000, 200);
    report_and_wait();
}

/* Always holds 4,000 blocks of 1,040 to 1,552 bytes, but never the same ones. */
static void frantic(void)
{
    enum { BLOCKS = 4000 };
    static void *blocks[BLOCKS];
    unsigned seed = 1;
    for (long round = 0;; round++) {
        void **block = &blocks[round < BLOCKS ? round : rand_r(&seed) % BLOCKS];
        free(*block);
        *block = malloc(1040 + rand_r(&seed) % 512);
        if (round == BLOCKS)
            announce("ready");
    }
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"quiet", quiet}, {"shattered", shattered}, {"frantic", frantic}, {0}};
    return run_mode(modes, argc, argv);
}
