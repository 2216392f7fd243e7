/*
 * Keeps 50 blocks of 1,000 bytes, each with a buffer of 3,000, where MODE says and nowhere else.
 * It also loses 20 blocks of 600 bytes. Usage: hidden_roots MODE
 */
#include "../target.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { KEPT = 50, LOST = 20, PAGE = 4096 };

static void *volatile sink;

static long checked(long result)
{
    must(result != -1, "hidden_roots");
    return result;
}

static void *map(int flags, int fd, off_t offset)
{
    return (void *)checked((long)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, fd, offset));
}

static void in_epoll(void *block, int number)
{
    static int set;
    set = number == 0 ? (int)checked(epoll_create1(0)) : set;
    checked(epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0), &(struct epoll_event){EPOLLIN, {block}}));
}

static void in_timer(void *block, int number)
{
    (void)number;
    struct sigevent event = {.sigev_value.sival_ptr = block, .sigev_signo = SIGUSR1};
    checked(timer_create(CLOCK_MONOTONIC, &event, &(timer_t){0}));
}

static void submit(int opcode, void *block)
{
    static struct io_uring_params layout;
    static struct io_uring_sqe *entry;
    static char *ring;
    static int fd;
    if (!entry) {
        layout = (struct io_uring_params){.flags = IORING_SETUP_CQSIZE, .cq_entries = 64};
        fd = (int)checked(syscall(SYS_io_uring_setup, 1, &layout));
        ring = map(MAP_SHARED, fd, IORING_OFF_SQ_RING);
        entry = map(MAP_SHARED, fd, IORING_OFF_SQES);
    }
    *entry = (struct io_uring_sqe){.opcode = opcode, .user_data = (uintptr_t)block};
    if (opcode == IORING_OP_POLL_ADD) {
        entry->fd = eventfd(0, 0);
        entry->poll_events = POLLIN;
    }
    ++*(volatile unsigned *)(ring + layout.sq_off.tail);
    checked(syscall(SYS_io_uring_enter, fd, 1, 0, 0, NULL, 0));
}

static void in_request(void *block, int number)
{
    (void)number;
    submit(IORING_OP_POLL_ADD, block);
}

static void in_completion(void *block, int number)
{
    (void)number;
    submit(IORING_OP_NOP, block);
}

static void in_aio(void *block, int number)
{
    static aio_context_t context;
    if (number == 0)
        checked(syscall(SYS_io_setup, KEPT, &context));
    struct iocb request = {(uintptr_t)block, .aio_lio_opcode = IOCB_CMD_POLL,
                           .aio_fildes = eventfd(0, 0), .aio_buf = POLLIN};
    checked(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}));
}

static void in_shared(void *block, int number)
{
    static void **table;
    table = table ?: map(MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    table[number] = block;
}

static void in_undumped(void *block, int number)
{
    static void **table;
    table = table ?: map(MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    checked(madvise(table, PAGE, MADV_DONTDUMP));
    table[number] = block;
}

/* A lock-free stack, whose links have a counter in their top bits. */
static void in_tagged(void *block, int number)
{
    static volatile uint64_t head;
    ((uint64_t *)block)[1] = head;
    head = (uintptr_t)block | (uint64_t)(number + 1) << 48;
}

static void in_packed(void *block, int number)
{
    static volatile struct __attribute__((packed, aligned(16))) {
        char kind[3];
        void *block;
    } table[KEPT];
    table[number].block = block;
}

static void in_global(void *block, int number)
{
    static void *volatile table[KEPT];
    table[number] = block;
}

static void *volatile list;

static void in_list(void *block, int number)
{
    (void)number;
    ((void **)block)[1] = list;
    list = block;
}

/* A stop would restart the socket's timeout, so the thread is left asleep. */
static void wait_with_list_in_register(void)
{
    int ends[2];
    checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    checked(setsockopt(*ends, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){3600},
                       sizeof(struct timeval)));
    syscall(SYS_getpid); /* binding it later would leave the register on the stack */
    void *held = list;
    list = NULL;
    syscall(SYS_recvfrom, *ends, &(char){0}, 1, 0, NULL, NULL);
    list = held;
}

static void beside_signal_stack(void *block, int number)
{
    enum { SIZE = 65528 };
    in_global(block, number);
    if (number > 0)
        return;
    checked(sigaltstack(&(stack_t){.ss_sp = malloc(SIZE), .ss_size = SIZE}, NULL));
    checked(
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = _exit, .sa_flags = SA_ONSTACK}, NULL));
}

static void beside_own_mapping(void *block, int number)
{
    enum { SIZE = 32 << 20 };
    in_global(block, number);
    if (number > 0)
        return;
    memset(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, SIZE);
    memset(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 1, SIZE);
    static void *volatile touched, *volatile untouched;
    touched = memset(malloc(SIZE), 1, SIZE);
    untouched = malloc(SIZE);
}

static const struct {
    const char *name;
    void (*keep)(void *block, int number);
} modes[] = {
    {"epoll", in_epoll},
    {"timer", in_timer},
    {"request", in_request},
    {"completion", in_completion},
    {"aio", in_aio},
    {"shared", in_shared},
    {"undumped", in_undumped},
    {"tagged", in_tagged},
    {"packed", in_packed},
    {"register", in_list},
    {"signal-stack", beside_signal_stack},
    {"mapping", beside_own_mapping},
};

OWN_FRAME static void allocate(void (*keep)(void *block, int number))
{
    for (int i = 0; i < KEPT; i++) {
        void **block = calloc(1, 1000);
        *block = calloc(1, 3000);
        keep(block, i);
    }
    for (int i = 0; i < LOST; i++)
        sink = calloc(1, 600);
    sink = NULL;
}

OWN_FRAME static void wipe_stack(void)
{
    char room[16 * PAGE];
    explicit_bzero(room, sizeof room);
}

int main(int count, char **arguments)
{
    for (size_t i = 0; count == 2 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(arguments[1], modes[i].name) == 0)
            allocate(modes[i].keep);
    wipe_stack();
    announce("ready");
    if (list)
        wait_with_list_in_register();
    for (;;)
        pause();
}
