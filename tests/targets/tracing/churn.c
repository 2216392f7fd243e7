/* churn TEMPORARIES KEPT: a table, temporaries, a spike of 64 MiB, and a leak of 100 times 100
 * bytes. */
#include "../target.h"

enum { SPIKE = 64 << 20, ROW = 100, LEAKS = 100 };

static void *volatile sink;

OWN_FRAME static void make_temporaries(long count)
{
    for (long i = 0; i < count; i++) {
        sink = malloc(32 + i % 64);
        free(sink);
    }
}

OWN_FRAME static void fill_table(void **table, long count)
{
    for (long i = 0; i < count; i++)
        memset(table[i] = malloc(ROW), 1, ROW);
}

OWN_FRAME static void spike(void)
{
    memset(sink = malloc(SPIKE), 1, SPIKE);
    free(sink);
    KEEP_FRAME();
}

OWN_FRAME static void leak(void)
{
    for (int i = 0; i < LEAKS; i++)
        sink = malloc(ROW);
}

int main(int argc, char **argv)
{
    long temporaries = number_argument(argc, argv, 1, 0), kept = number_argument(argc, argv, 2, 0);
    void **table = calloc(kept > 0 ? (size_t)kept : 1, sizeof *table);
    fill_table(table, kept);
    make_temporaries(temporaries / 2);
    spike();
    make_temporaries(temporaries / 2);
    leak();
    for (long i = 0; i < kept; i++)
        free(table[i]);
    free((void *)table);
}
