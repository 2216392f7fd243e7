/* Plants leaks of known sizes among blocks that are reachable in every way, and blocks that are
 * freed. */
#include "../target.h"

#include <gnu/libc-version.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>

typedef struct Node {
    struct Node *next;
    char text[112];
} Node;

Node *first_node;
char *interior;
void *large[7], *lookalikes[2];
__thread void *per_thread;
static void *volatile sink;
static pthread_barrier_t barrier;

static OWN_FRAME void *block(size_t size)
{
    void *memory = malloc(size);
    must(memory != NULL, "malloc");
    return memset(memory, 0, malloc_usable_size(memory));
}

/* Old frames and scratch registers would otherwise keep a lost block. */
static OWN_FRAME void scrub(void)
{
    volatile char junk[16384];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = 0;
    sink = NULL;
    syscall(SYS_getpid, 0L, 0L, 0L, 0L, 0L, 0L);
}

static OWN_FRAME Node *chain(int length, const char *text)
{
    Node *head = NULL;
    for (int i = 0; i < length; i++) {
        Node *node = block(sizeof *node);
        snprintf(node->text, sizeof node->text, "%s %d", text, i);
        node->next = head;
        head = node;
    }
    return head;
}

static OWN_FRAME void lose(void)
{
    for (int i = 0; i < 10; i++)
        sink = memcpy(block(200), "lost block\033[31m", 15);
    sink = chain(5, "lost node");
    void **one = block(312), **other = block(312);
    *one = other;
    *other = sink = one;
    sink = block((1 << 20) - 16 - 4096);
}

/* Sizes for the thread's cache, the fastbins, and the other bins. */
static OWN_FRAME void free_many(void)
{
    static const size_t sizes[] = {72, 88, 424, 2008};
    void *blocks[100];
    for (size_t kind = 0; kind < sizeof sizes / sizeof *sizes; kind++) {
        for (int i = 0; i < 100; i++)
            blocks[i] = block(sizes[kind]);
        sink = blocks[99];
        for (int i = 0; i < 100; i++)
            free(blocks[i]);
    }
}

static OWN_FRAME void *hold_on_stack(void *unused)
{
    void *volatile held = block(1208);
    per_thread = block(1224);
    free_many();
    scrub();
    pthread_barrier_wait(&barrier);
    while (held)
        pause();
    return unused;
}

/* Its stack is kept for the next thread, with the pointer deep in it. */
static OWN_FRAME void *lose_and_end(void *unused)
{
    void *volatile deep[8192] = {block(504)};
    return deep[1] ? deep[0] : unused;
}

/* It has the size of a thread's cache, a count of 1, and a list of one block at word `head`. */
static OWN_FRAME void *imitate_cache(size_t size, int head)
{
    void **cache = block(size), **item = block(24);
    cache[0] = (void *)1;
    cache[head] = item;
    item[1] = block(1272); /* it would be lost if `item` were taken for freed */
    return cache;
}

static OWN_FRAME void keep(void)
{
    lookalikes[0] = imitate_cache(760, 94);
    /* Before safe-linking, nothing tells this one from the real thing. */
    if (strverscmp(gnu_get_libc_version(), "2.32") >= 0)
        lookalikes[1] = imitate_cache(648, 16);
    first_node = chain(3, "kept node");
    interior = (char *)block(1240) + 600;
    /* It begins as a block with a mapping of its own would. */
    void **own = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    own[1] = (void *)(4096 | 2);
    own[2] = block(1256);
    large[0] = malloc(64 << 20); /* never touched */
    large[1] = memalign(4096, 2 << 20);
    large[2] = memalign(64, 3 << 20);
    for (int i = 3; i < 7; i++)
        large[i] = realloc(memalign(1 << 20, 1 << 20), (8 << 20) + i * 12288);
}

int main(int argc, char **argv)
{
    keep();
    lose();
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread(hold_on_stack, NULL);
    pthread_barrier_wait(&barrier);
    pthread_join(start_thread(lose_and_end, NULL), NULL);
    announce("planted"); /* stdio allocates its buffer */
    free_many();
    scrub();
    announce("ready");
    /* With an argument it ends, for valgrind. */
    while (!number_argument(argc, argv, 1, 0))
        pause();
    _exit(0);
}
