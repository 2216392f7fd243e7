/*
 * threads [LIBRARY]: the main thread "0" and thread "1" sleep, and "2" spins, each after calling
 * tag_thread with its number. Thread "none" never does. The function is linked, or in LIBRARY,
 * which is loaded once the threads exist.
 */
#include "../target.h"

#include <dlfcn.h>

void tag_thread(int number);

static void (*tag)(int number);
static pthread_barrier_t barrier;

static void *work(void *name)
{
    prctl(PR_SET_NAME, name);
    pthread_barrier_wait(&barrier);
    if (strcmp(name, "none") != 0)
        tag(*(char *)name - '0');
    pthread_barrier_wait(&barrier);
    if (strcmp(name, "0") == 0)
        announce("ready");
    while (strcmp(name, "2") == 0)
        burn(1000000);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    pthread_barrier_init(&barrier, NULL, 4);
    start_thread(work, "1");
    start_thread(work, "2");
    start_thread(work, "none");
#ifdef LOADS
    void *library = dlopen(argv[argc - 1], RTLD_LAZY);
    must(library != NULL, "dlopen");
    tag = (void (*)(int))dlsym(library, "tag_thread");
#else
    (void)argc;
    (void)argv;
    tag = tag_thread;
#endif
    work("0");
}
