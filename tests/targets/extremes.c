/* Processes at and past pmprof's limits. The first argument picks one, and the others size it. */
#include "target.h"

#include <stdatomic.h>
#include <sys/mman.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 1
#endif

enum { FRAME_SLACK = 128, STACK_SLACK = 32 << 10, FAN_ROOTS = 30 };

static long first, second;
static atomic_long arrived;
static void *volatile *volatile kept;
static void *volatile roots[FAN_ROOTS];

static void rest(long others)
{
    while (arrived < others)
        usleep(1000);
    usleep(100000);
    announce("ready");
    for (;;)
        pause();
}

OWN_FRAME static void dive(long depth)
{
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    if (depth > 1)
        dive(depth - 1);
    for (arrived++; frame[0] == 0;)
        pause();
    KEEP_FRAME();
}

static void *start_diving(void *unused)
{
    dive(second);
    KEEP_FRAME();
    return unused;
}

/* THREADS FRAMES. The stacks share a mapping, as the kernel limits those too. */
static void stacks(void)
{
    size_t size = (second * (FRAME_BYTES + FRAME_SLACK) + STACK_SLACK) & ~(size_t)4095;
    char *all = mmap(NULL, first * size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    must(all != MAP_FAILED, "mmap");
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    for (long i = 0; i < first; i++) {
        pthread_t thread;
        pthread_attr_setstack(&attributes, all + i * size, size);
        must(pthread_create(&thread, &attributes, start_diving, NULL) == 0, "pthread_create");
    }
    rest(first);
}

/* Sleeps under a frame of BYTES, whose end only the frame pointer tells. */
OWN_FRAME static void sprawl(void)
{
    volatile char frame[first];
    for (long i = 0; i < first; i++)
        frame[i] = 0;
    rest(frame[0]);
    KEEP_FRAME();
}

static void *take_arena(void *unused)
{
    kept = malloc(1);
    for (arrived++; kept;)
        pause();
    return unused;
}

/* COUNT, with the main one. MALLOC_ARENA_MAX must allow them. */
static void arenas(void)
{
    for (long i = 1; i < first; i++)
        start_thread(take_arena, NULL);
    rest(first - 1);
}

/* COUNT blocks of 24 bytes point to one block, which points to them all. */
static void fan(void)
{
    kept = calloc(first, sizeof *kept);
    for (long i = 0; i < first; i++) {
        void *volatile *spoke = calloc(1, 24);
        *spoke = (void *)kept;
        kept[i] = (void *)spoke;
    }
    for (int i = 0; i < FAN_ROOTS; i++)
        roots[i] = (void *)kept;
    printf("%p\n", (void *)kept);
    rest(0);
}

OWN_FRAME static void forge_chain(void)
{
    void *volatile *link = roots;
    for (long i = 0; i < first; i++)
        link = *link = calloc(1, 40 + 16 * (i % second));
    *link = calloc(1, 24);
    printf("%p\n", *link);
}

OWN_FRAME static void wipe_stack(void)
{
    char below[STACK_SLACK];
    explicit_bzero(below, sizeof below);
}

/* Makes LENGTH blocks, whose sizes repeat after PERIOD, and prints the last one's address. */
static void chain(void)
{
    forge_chain();
    wipe_stack();
    rest(0);
}

/* COUNT blocks of 24 bytes, each held by a block of a size of its own. */
static void holders(void)
{
    kept = calloc(first, sizeof *kept);
    for (long i = 0; i < first; i++) {
        void *volatile *holder = calloc(1, 40 + 16 * i);
        *holder = calloc(1, 24);
        kept[i] = (void *)holder;
    }
    rest(0);
}

/* Frees every second one of COUNT blocks. */
static void holes(void)
{
    kept = calloc(first, sizeof *kept);
    for (long i = 0; i < first; i++)
        kept[i] = malloc(24);
    for (long i = 0; i < first; i += 2)
        free(kept[i]);
    rest(0);
}

/* What C++ puts before an object's first virtual function, and the type_info that it points to. */
typedef struct Class {
    long offset;
    const void *type_info, *functions;
    const void *const *kind;
    const char *name;
    char text[24];
} Class;

/* COUNT objects of a class each. No compiler would finish them, so they are written to a file. */
static void classes(void)
{
    size_t size = (first + 1) * sizeof(Class);
    FILE *file = fopen("classes", "w+");
    must(file && ftruncate(fileno(file), (off_t)size) == 0, "classes");
    Class *all = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 0);
    must(all != MAP_FAILED, "mmap");
    kept = calloc(first + 1, sizeof *kept);
    all[0] = (Class){.type_info = &all->kind, .name = "N10__cxxabiv117__class_type_infoE"};
    for (long i = 1; i <= first; i++) {
        all[i] = (Class){.type_info = &all[i].kind, .kind = &all->functions, .name = all[i].text};
        snprintf(all[i].text, sizeof all[i].text, "8C%07d", (int)i);
        const void **object = calloc(1, 24);
        *object = &all[i].functions;
        kept[i] = (void *)object;
    }
    rest(0);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"stacks", stacks},   {"arenas", arenas}, {"fan", fan},
                                 {"chain", chain},     {"holes", holes},   {"holders", holders},
                                 {"classes", classes}, {"sprawl", sprawl}, {0}};
    first = number_argument(argc, argv, 2, 1);
    second = number_argument(argc, argv, 3, 1);
    return run_mode(modes, argc, argv);
}
