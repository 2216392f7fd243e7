/* A thread fills more than one heap of its arena. Then the process forks, and so shares it all. */
#include "../target.h"

static void *blocks[20000];

static void *fill(void *unused)
{
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        blocks[i] = malloc(4000);
    return unused;
}

int main(void)
{
    pthread_join(start_thread(fill, NULL), NULL);
    if (fork() == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    else
        announce("ready");
    while (blocks[0])
        pause();
}
