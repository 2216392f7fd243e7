/* What the sweep's cases share. A case makes one call, and says whether the result was right. */
#pragma once

#include "../target.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { SIZE = 1 << 20, PERIOD = 251 };

/* In memory that is shared with the case's peer, a process that is never sampled. */
typedef struct {
    int fd, other; /* the peer has `other` */
    long position; /* in a stream whose every byte is its position modulo PERIOD */
    _Atomic long calls, effects, descriptors;
} State;

typedef struct {
    const char *name;
    int (*open)(State *); /* 0 if this kernel lacks the call; may be NULL */
    void (*peer)(State *);
    int (*call)(State *);
} Case;

static unsigned char pattern[SIZE + PERIOD], buffer[SIZE];
static _Atomic long changed_registers;

static inline unsigned char *next_bytes(const State *state)
{
    return pattern + state->position % PERIOD;
}

/* Returns the kernel's own result. Compilers rely on it to keep the arguments' registers. */
static OWN_FRAME long raw(long number, const long *a)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4], r9 __asm__("r9") = a[5];
    long rdi = a[0], rsi = a[1], rdx = a[2];
    __asm__ volatile("syscall"
                     : "+a"(number), "+D"(rdi), "+S"(rsi), "+d"(rdx), "+r"(r10), "+r"(r8), "+r"(r9)
                     :
                     : "rcx", "r11", "memory");
    int is_kept =
        rdi == a[0] && rsi == a[1] && rdx == a[2] && r10 == a[3] && r8 == a[4] && r9 == a[5];
    changed_registers += !is_kept;
    return number;
#else
    register long x0 __asm__("x0") = a[0], x1 __asm__("x1") = a[1], x2 __asm__("x2") = a[2];
    register long x3 __asm__("x3") = a[3], x4 __asm__("x4") = a[4], x5 __asm__("x5") = a[5];
    register long x8 __asm__("x8") = number, x16 __asm__("x16") = 16, x17 __asm__("x17") = 17;
    long flags;
    __asm__ volatile("cmp x16, x17; svc 0; cset %0, lt"
                     : "=r"(flags), "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3), "+r"(x4), "+r"(x5),
                       "+r"(x8), "+r"(x16), "+r"(x17)
                     :
                     : "cc", "memory");
    long result = x0;
    int is_kept = x1 == a[1] && x2 == a[2] && x3 == a[3] && x4 == a[4] && x5 == a[5] &&
                  x8 == number && x16 == 16 && x17 == 17 && flags;
    changed_registers += !is_kept;
    return result;
#endif
}

#define CALL(name, ...) raw(SYS_##name, (const long[6]){__VA_ARGS__})
#define AT(pointer) ((long)(pointer))

static inline int keep_pair(State *state, const int *fds)
{
    state->fd = fds[1];
    state->other = fds[0];
    return 1;
}

static inline int open_pipe(State *state)
{
    int fds[2];
    return pipe(fds) == 0 && keep_pair(state, fds);
}

static inline int open_unix(State *state)
{
    int fds[2];
    return socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0 && keep_pair(state, fds);
}

static inline int open_packets(State *state)
{
    int fds[2];
    return socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds) == 0 && keep_pair(state, fds);
}

static inline int open_listener(struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    must(bind(listener, (void *)address, sizeof *address) == 0 && listen(listener, 1) == 0 &&
             getsockname(listener, (void *)address, &(socklen_t){sizeof *address}) == 0,
         "listen");
    return listener;
}

static inline int open_tcp(State *state)
{
    struct sockaddr_in address;
    int listener = open_listener(&address);
    state->fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(state->fd, SOL_SOCKET, SO_SNDBUF, &(int){SIZE / 8}, sizeof(int));
    must(connect(state->fd, (void *)&address, sizeof address) == 0, "connect");
    state->other = accept(listener, NULL, NULL);
    close(listener);
    return 1;
}

static inline void set_timeout(int fd, int option, long milliseconds)
{
    struct timeval timeout = {milliseconds / 1000, milliseconds % 1000 * 1000};
    must(setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout) == 0, "setsockopt");
}
