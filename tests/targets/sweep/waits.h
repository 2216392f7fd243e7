/* Waits. None may fail with EINTR, end early, or have its timeout renewed. */
#pragma once

#include "case.h"

#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/timerfd.h>

typedef struct {
    int fd;
    unsigned *submitted, *completed, *taken;
    struct io_uring_sqe *request;
    struct io_uring_cqe *completions;
} Ring;

/* With one entry, the request is always the first. */
static int open_ring(Ring *ring)
{
    struct io_uring_params layout = {0};
    ring->fd = (int)CALL(io_uring_setup, 1, AT(&layout));
    if (ring->fd < 0 || !(layout.features & IORING_FEAT_EXT_ARG))
        return 0;
    char *queues =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQ_RING);
    ring->request = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQES);
    ring->submitted = (unsigned *)(queues + layout.sq_off.tail);
    ring->completed = (unsigned *)(queues + layout.cq_off.tail);
    ring->taken = (unsigned *)(queues + layout.cq_off.head);
    ring->completions = (struct io_uring_cqe *)(queues + layout.cq_off.cqes);
    return 1;
}

/* All that one thread's timed waits need. Nothing ever becomes ready. */
typedef struct {
    long milliseconds;
    int epoll, socket, listener, terminal, semaphore, word;
    aio_context_t aio;
    Ring ring;
} Idle;

static Idle open_idle(long milliseconds)
{
    State pair;
    open_tcp(&pair);
    Idle idle = {milliseconds, epoll_create1(0), pair.fd, open_listener(&(struct sockaddr_in){0}),
                 .semaphore = semget(IPC_PRIVATE, 1, 0600)};
    set_timeout(idle.socket, SO_RCVTIMEO, milliseconds);
    set_timeout(idle.listener, SO_RCVTIMEO, milliseconds);
    struct termios settings = {.c_cc[VTIME] = (cc_t)(milliseconds / 100)};
    openpty(&(int){0}, &idle.terminal, NULL, &settings, NULL);
    CALL(io_setup, 1, AT(&idle.aio));
    open_ring(&idle.ring);
    return idle;
}

static const char *const timed_waits[] = {"poll",
                                          "ppoll",
                                          "pselect",
                                          "epoll_wait",
                                          "epoll_pwait2",
                                          "nanosleep",
                                          "futex",
                                          "sigtimedwait",
                                          "semtimedop",
                                          "io_getevents",
                                          "io_uring timeout",
                                          "recv timeout",
                                          "accept timeout",
                                          "terminal timeout"};

enum { TIMED_WAITS = sizeof timed_waits / sizeof *timed_waits, TIMED_BY_ARGUMENT = 11 };

static long wait_timed(Idle *idle, int kind)
{
    long ms = idle->milliseconds;
    struct timespec timeout = {ms / 1000, ms % 1000 * 1000000};
    struct io_uring_getevents_arg uring = {.ts = (unsigned long)&timeout};
    struct io_event event;
    unsigned long no_signals = 0;
    switch (kind) {
    case 0:
        return poll(NULL, 0, (int)ms) < 0 ? -errno : 0;
    case 1:
        return CALL(ppoll, 0, 0, AT(&timeout));
    case 2:
        return CALL(pselect6, 0, 0, 0, 0, AT(&timeout));
    case 3:
        return CALL(epoll_pwait, idle->epoll, AT(&event), 1, ms);
    case 4:
        return CALL(epoll_pwait2, idle->epoll, AT(&event), 1, AT(&timeout));
    case 5:
        return CALL(nanosleep, AT(&timeout));
    case 6:
        return CALL(futex, AT(&idle->word), FUTEX_WAIT_PRIVATE, 0, AT(&timeout));
    case 7:
        return CALL(rt_sigtimedwait, AT(&no_signals), 0, AT(&timeout), sizeof no_signals);
    case 8:
        return CALL(semtimedop, idle->semaphore, AT((&(struct sembuf){0, -1})), 1, AT(&timeout));
    case 9:
        return CALL(io_getevents, (long)idle->aio, 1, 1, AT(&event), AT(&timeout));
    case 10:
        return CALL(io_uring_enter, idle->ring.fd, 0, 1,
                    IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, AT(&uring), sizeof uring);
    case 11:
        return CALL(read, idle->socket, AT(&event), 1);
    case 12:
        return CALL(accept, idle->listener);
    default:
        return CALL(read, idle->terminal, AT(&event), 1);
    }
}

static int has_expired(long result)
{
    return result == 0 || result == -EAGAIN || result == -ETIMEDOUT || result == -ETIME;
}

static double seconds_queued(void)
{
    char text[80] = "", *second;
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    must(read(fd, text, sizeof text - 1) > 0, "schedstat");
    close(fd);
    strtol(text, &second, 10);
    return 1e-9 * strtod(second, NULL);
}

/* Sockets and terminals count in ticks, rounded up by as much as an eighth. */
static int waits_on_time(Idle *idle, int kind)
{
    double queued = seconds_queued(), began = seconds();
    long result = wait_timed(idle, kind);
    double took = seconds() - began, timeout = 1e-3 * (double)idle->milliseconds;
    queued = seconds_queued() - queued;
    int is_right = has_expired(result) && took > 0.97 * timeout && took - queued < 1.5 * timeout;
    if (!is_right)
        fprintf(stderr, "%s gave %ld after %.3f s, %.3f of them queued\n", timed_waits[kind],
                result, took, queued);
    return is_right;
}

static Idle brief;

static int open_brief(State *state)
{
    (void)state;
    brief = open_idle(1);
    return 1;
}

/* A stop often finds these just beginning or just ending. */
static int do_brief_wait(State *state)
{
    int kind = (int)(state->position++ % TIMED_WAITS);
    long result = wait_timed(&brief, kind);
    return result != -EINTR && result > -512;
}

static aio_context_t aio;

static int open_aio(State *state)
{
    state->fd = timerfd_create(CLOCK_MONOTONIC, 0);
    state->other = timerfd_create(CLOCK_MONOTONIC, 0);
    return CALL(io_setup, 2, AT(&aio)) == 0;
}

/* One event is there at once, and the other comes later. */
static int do_getevents(State *state)
{
    timerfd_settime(state->fd, TFD_TIMER_ABSTIME, &(struct itimerspec){{0}, {0, 1}}, NULL);
    timerfd_settime(state->other, 0, &(struct itimerspec){{0}, {0, 100000}}, NULL);
    struct iocb first = {
        .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = state->fd, .aio_buf = POLLIN};
    struct iocb second = first, *both[] = {&first, &second};
    second.aio_fildes = state->other;
    struct io_event events[2] = {0};
    must(CALL(io_submit, (long)aio, 2, AT(both)) == 2, "io_submit");
    long result = CALL(io_getevents, (long)aio, 2, 2, AT(events));
    for (long got = result > 0 ? result : 0, more; got<2; got += more> 0 ? more : 0)
        more = CALL(io_getevents, (long)aio, 1, 1, AT(events));
    return result == 2 &&
           events[0].obj + events[1].obj == (unsigned long)(AT(&first) + AT(&second));
}

static Ring ring;

static int open_uring(State *state)
{
    state->fd = open("/dev/urandom", O_RDONLY);
    return ring.fd > 0 || open_ring(&ring);
}

/* The result is that of the request, or LONG_MIN if the wait came back without it. */
static long submit_and_wait(struct io_uring_sqe request)
{
    *ring.request = request;
    __atomic_add_fetch(ring.submitted, 1, __ATOMIC_RELEASE);
    long result = CALL(io_uring_enter, ring.fd, 1, 1, IORING_ENTER_GETEVENTS);
    int is_there = result == 1 && __atomic_load_n(ring.completed, __ATOMIC_ACQUIRE) != *ring.taken;
    while (__atomic_load_n(ring.completed, __ATOMIC_ACQUIRE) == *ring.taken)
        CALL(io_uring_enter, ring.fd, 0, 1, IORING_ENTER_GETEVENTS);
    result = ring.completions[*ring.taken % 2].res;
    __atomic_add_fetch(ring.taken, 1, __ATOMIC_RELEASE);
    return is_there ? result : LONG_MIN;
}

static int do_uring_wait(State *state)
{
    (void)state;
    struct timespec soon = {0, 50000};
    return submit_and_wait((struct io_uring_sqe){IORING_OP_TIMEOUT, .addr = (unsigned long)&soon,
                                                 .len = 1}) == -ETIME;
}

static int do_uring_worker(State *state)
{
    long result = submit_and_wait((struct io_uring_sqe){
        IORING_OP_READ, IOSQE_ASYNC, .fd = state->fd, .addr = (unsigned long)buffer, .len = SIZE});
    if (result != SIZE)
        fprintf(stderr, "io_uring's read gave %ld\n", result);
    return result == SIZE;
}
