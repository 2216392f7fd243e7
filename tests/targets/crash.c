/* Crashes in the ways that cores are read for, or has the kinds of memory that a core may miss. */
#include "target.h"

#include <sys/mman.h>

static pthread_barrier_t barrier;

OWN_FRAME static void *bystander(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (;;)
        pause();
    return unused;
}

OWN_FRAME static void *store_wildly(void *address)
{
    *(volatile int *)address = 1;
    return NULL;
}

OWN_FRAME static void *call_wildly(void *address)
{
    ((void (*)(void))address)();
    KEEP_FRAME();
    return NULL;
}

OWN_FRAME static void *recurse(void *is_endless)
{
    volatile char frame[3000];
    frame[0] = 0;
    if (is_endless)
        recurse(is_endless);
    frame[1] = frame[0];
    return NULL;
}

static void crash_in_thread(void *(*run)(void *), void *argument)
{
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread(bystander, NULL);
    pthread_barrier_wait(&barrier);
    pthread_join(start_thread(run, argument), NULL);
}

static void store(void)
{
    crash_in_thread(store_wildly, (void *)0x123);
}

static void call(void)
{
    crash_in_thread(call_wildly, NULL);
}

static void overflow_thread(void)
{
    crash_in_thread(recurse, &barrier);
}

static void overflow_first(void)
{
    recurse(&barrier);
    KEEP_FRAME();
}

/* The text is put together here, so that it is not in the program's file. */
static char *map_marked(const char *word, size_t size, int flags, int fd)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    must(memory != MAP_FAILED, "mmap");
    sprintf(memory, "mark-%s", word);
    return memory;
}

static void kinds(void)
{
    enum { PAGE = 4096 };
    int fd = memfd_create("kinds", 0);
    must(ftruncate(fd, PAGE) == 0, "ftruncate");
    map_marked("memfd", PAGE, MAP_SHARED, fd);
    map_marked("shared", PAGE, MAP_SHARED | MAP_ANONYMOUS, -1);
    map_marked("sparse", 16 << 20, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    madvise(map_marked("secret", PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1), PAGE, MADV_DONTDUMP);
    announce("ready");
    for (;;)
        pause();
}

static void guarded(void)
{
    enum { PAGE = 4096, GUARD_INSTALL = 102 };
    char *memory = map_marked("before", 3 * PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    sprintf(memory + 2 * PAGE, "%s-and-after", strdupa(memory));
    announce(madvise(memory + PAGE, PAGE, GUARD_INSTALL) == 0 ? "ready" : "ready, with no guard");
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"store", store},
                                 {"call", call},
                                 {"overflow-thread", overflow_thread},
                                 {"overflow-first", overflow_first},
                                 {"kinds", kinds},
                                 {"guarded", guarded},
                                 {0}};
    return run_mode(modes, argc, argv);
}
