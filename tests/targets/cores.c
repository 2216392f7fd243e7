/* What a core writer can get wrong: huge reservations, shared memory, and threads' registers. */
#include "target.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define MIB (1UL << 20)
#define TIB (1UL << 40)
enum {
    PAGE = 4096,
    READ_WRITE = PROT_READ | PROT_WRITE,
    ANONYMOUS = MAP_ANONYMOUS | MAP_NORESERVE
};

/* The tests look at these with GDB. */
char *forbidden, *scattered, *shared, *memfd, *file, *dense;
size_t reservation;
__thread int own_number;

static char *map(size_t size, int protection, int flags, int fd)
{
    char *memory = mmap(NULL, size, protection, flags, fd, 0);
    must(memory != MAP_FAILED, "mmap");
    return memory;
}

static void rest(void)
{
    announce("ready");
    for (;;)
        pause();
}

static void reserve(size_t size)
{
    reservation = size;
    forbidden = map(size, PROT_NONE, MAP_PRIVATE | ANONYMOUS, -1);
    must(mprotect(forbidden + size / 2, PAGE, READ_WRITE) == 0, "mprotect");
    forbidden[size / 2] = 1;
    must(mprotect(forbidden + size / 2, PAGE, PROT_NONE) == 0, "mprotect");
    scattered = map(size, READ_WRITE, MAP_PRIVATE | ANONYMOUS, -1);
    madvise(scattered, size, MADV_NOHUGEPAGE);
    /* More runs of pages than the kernel lists at once. */
    for (size_t i = 0; i < 1500; i++)
        sprintf(scattered + size / 2 + 2 * i * PAGE, "\2run-%zu.", i);
    scattered[size - 1] = 3;
    /* The only pointer to a block lies past a long gap in another. */
    static void **volatile sparse_block;
    sparse_block = calloc(1, 64 * MIB);
    sparse_block[48 * MIB / sizeof(void *)] = malloc(1000);
    rest();
}

static void reserve_terabytes(void)
{
    reserve(8 * TIB);
}

static void reserve_gigabytes(void)
{
    reserve(TIB / 256);
}

/* Each has data that this process has not touched through its mapping. */
static void share(void)
{
    shared = map(TIB, READ_WRITE, MAP_SHARED | ANONYMOUS, -1);
    shared[0] = 1;
    if (fork() == 0) {
        shared[TIB / 2] = 2;
        _exit(0);
    }
    wait(NULL);
    int fd = memfd_create("share", 0);
    must(ftruncate(fd, TIB) == 0 && pwrite(fd, "\3", 1, TIB / 2) == 1, "memfd");
    memfd = map(TIB, READ_WRITE, MAP_SHARED, fd);
    fd = open("data", O_RDWR | O_CREAT, 0600);
    must(ftruncate(fd, 1024 * MIB) == 0 && pwrite(fd, "\4", 1, 256 * MIB) == 1, "data");
    file = map(1024 * MIB, READ_WRITE, MAP_PRIVATE, fd);
    file[512 * MIB] = 5;
    rest();
}

static void fill(void)
{
    dense = map(16 * MIB, READ_WRITE, MAP_PRIVATE | ANONYMOUS, -1);
    for (size_t i = 0; i < 16; i++)
        memset(dense + i * MIB, 'a' + (int)i, MIB);
    rest();
}

/* A stop cuts this write short. With $TIMED_WRITE it would also renew a timeout, so there is none.
 */
OWN_FRAME static void write_for_ever(void)
{
    static char bytes[MIB];
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    struct timeval timeout = {getenv("TIMED_WRITE") ? 3600 : 0};
    setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    must(write(ends[1], bytes, sizeof bytes) < 0, "the write returned");
}

OWN_FRAME static void *writer(void *unused)
{
    own_number = 22;
    write_for_ever();
    KEEP_FRAME();
    return unused;
}

OWN_FRAME static void *hold_vector(void *unused)
{
    own_number = 33;
#ifdef __x86_64__
    static const long lanes[] = {11, 12, 13, 14};
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vmovdqu %0, %%ymm9; 1: mov $34, %%eax; syscall; jmp 1b" /* pause */
                         :
                         : "m"(lanes)
                         : "rax", "rcx", "r11", "xmm9");
#endif
    for (;;)
        pause();
    return unused;
}

static void threads(void)
{
    own_number = 11;
    start_thread(writer, NULL);
    start_thread(hold_vector, NULL);
    rest();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"terabytes", reserve_terabytes},
                                 {"gigabytes", reserve_gigabytes},
                                 {"share", share},
                                 {"fill", fill},
                                 {"threads", threads},
                                 {0}};
    return run_mode(modes, argc, argv);
}
