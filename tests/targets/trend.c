/* trend leak|level: takes 2 KiB for each millisecond of its life, or only for the first 50. */
#include "target.h"

enum { BLOCK = 2 << 10, WARM_UP = 50, MOST = 200000 };

static void *volatile newest;

OWN_FRAME static void remember(void)
{
    void **block = malloc(BLOCK);
    must(block != NULL, "malloc");
    memset(block, 1, BLOCK);
    *block = newest;
    newest = block;
}

int main(int argc, char **argv)
{
    int most = argc > 1 && strcmp(argv[1], "leak") == 0 ? MOST : WARM_UP;
    double start = seconds();
    announce("ready");
    for (int blocks = 0;; usleep(2000))
        for (; blocks < most && blocks < 1000 * (seconds() - start); blocks++)
            remember();
}
