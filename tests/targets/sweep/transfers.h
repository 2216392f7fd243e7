/* Calls that can return a partial count. Each byte must arrive once, and in its place. */
#pragma once

#include "case.h"

#include <dirent.h>
#include <pty.h>
#include <sys/uio.h>

enum { PARTS = 4, MESSAGES = 32, MESSAGE = 64 };

static int moved(State *state, long result, long wanted)
{
    state->position += result > 0 ? result : 0;
    return result == wanted;
}

static int received(State *state, long result, long wanted)
{
    int is_right = result > 0 && memcmp(buffer, next_bytes(state), (size_t)result) == 0;
    return moved(state, result, wanted) && is_right;
}

static void drain(State *shared)
{
    State own = {0};
    for (long got; (got = read(shared->other, buffer, 65536)) > 0;)
        shared->effects += !received(&own, got, got);
}

static void drain_descriptors(State *shared)
{
    for (State own = {0};;) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
        struct msghdr message = {NULL, 0,       &(struct iovec){buffer, 65536},
                                 1,    control, sizeof control};
        long got = recvmsg(shared->other, &message, 0);
        if (got <= 0)
            return;
        shared->effects += !received(&own, got, got);
        if (message.msg_controllen > 0) {
            shared->effects += --shared->descriptors < 0;
            close(*(int *)CMSG_DATA((struct cmsghdr *)control));
        }
    }
}

static void feed_by(State *shared, long size, useconds_t gap)
{
    for (State own = {0}; moved(&own, write(shared->other, next_bytes(&own), (size_t)size), size);)
        if (gap > 0)
            usleep(gap);
}

static void feed(State *shared)
{
    feed_by(shared, 65536, 0);
}

static void feed_slowly(State *shared)
{
    feed_by(shared, MESSAGE, 10);
}

static int open_terminal(State *state)
{
    struct termios settings = {0};
    cfmakeraw(&settings);
    return openpty(&state->other, &state->fd, NULL, &settings, NULL) == 0;
}

static int open_timed_tcp(State *state)
{
    open_tcp(state);
    set_timeout(state->fd, SO_SNDTIMEO, 600000);
    return 1;
}

static int open_nonblocking(State *state)
{
    return open_pipe(state) && fcntl(state->fd, F_SETFL, O_NONBLOCK) == 0;
}

static int open_file(State *state)
{
    return (state->fd = memfd_create("sweep", 0)) >= 0;
}

static int open_random(State *state)
{
    return (state->fd = open("/dev/urandom", O_RDONLY)) >= 0;
}

static int open_zero(State *state)
{
    return (state->fd = open("/dev/zero", O_RDONLY)) >= 0;
}

static int open_directory(State *state)
{
    state->fd = open("/usr/bin", O_RDONLY | O_DIRECTORY);
    state->position = CALL(getdents64, state->fd, AT(buffer), SIZE);
    return state->position > 0;
}

static int source_file(void)
{
    static int fd;
    if (fd == 0)
        must((fd = memfd_create("source", 0)) > 0 && write(fd, pattern, sizeof pattern) > 0,
             "file");
    return fd;
}

static void split(unsigned char *bytes, struct iovec *parts)
{
    static const size_t ends[PARTS + 1] = {0, 1000, 1000, 600001, SIZE};
    for (int i = 0; i < PARTS; i++)
        parts[i] = (struct iovec){bytes + ends[i], ends[i + 1] - ends[i]};
}

static int is_split(unsigned char *bytes, const struct iovec *parts)
{
    struct iovec expected[PARTS];
    split(bytes, expected);
    return memcmp(parts, expected, sizeof expected) == 0;
}

static int do_write(State *state)
{
    return moved(state, CALL(write, state->fd, AT(next_bytes(state)), SIZE), SIZE);
}

static int do_write_terminal(State *state)
{
    return moved(state, CALL(write, state->fd, AT(next_bytes(state)), SIZE / 16), SIZE / 16);
}

static int do_writev(State *state)
{
    struct iovec parts[PARTS];
    unsigned char *bytes = next_bytes(state);
    split(bytes, parts);
    return moved(state, CALL(writev, state->fd, AT(parts), PARTS), SIZE) && is_split(bytes, parts);
}

static int do_send(State *state)
{
    return moved(state, CALL(sendto, state->fd, AT(next_bytes(state)), SIZE), SIZE);
}

static int do_sendmsg(State *state)
{
    struct iovec parts[PARTS];
    split(next_bytes(state), parts);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    *(int *)CMSG_DATA(rights) = source_file();
    struct msghdr message = {NULL, 0, parts, PARTS, control, sizeof control};
    state->descriptors++;
    return moved(state, CALL(sendmsg, state->fd, AT(&message)), SIZE);
}

static int send_many(State *state, size_t size)
{
    struct iovec parts[2 * MESSAGES];
    struct mmsghdr messages[MESSAGES];
    for (size_t i = 0; i < 2 * MESSAGES; i++)
        parts[i] = (struct iovec){next_bytes(state) + i * size / 2, size / 2};
    for (size_t i = 0; i < MESSAGES; i++)
        messages[i] = (struct mmsghdr){{.msg_iov = &parts[2 * i], .msg_iovlen = 2}};
    long count = CALL(sendmmsg, state->fd, AT(messages), MESSAGES), bytes = 0;
    for (long i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return moved(state, bytes, (long)(MESSAGES * size));
}

static int do_sendmmsg(State *state)
{
    return send_many(state, SIZE / MESSAGES);
}

static int do_sendfile(State *state)
{
    off_t offset = state->position % PERIOD, end = offset + SIZE;
    return moved(state, CALL(sendfile, state->fd, source_file(), AT(&offset), SIZE), SIZE) &&
           offset == end;
}

static int holds_copy(State *state, long result, long wanted)
{
    return result == wanted && pread(state->fd, buffer, (size_t)wanted, 0) == wanted &&
           received(state, result, wanted);
}

/* It asks for more than there is. */
static int do_sendfile_to_end(State *state)
{
    off_t offset = PERIOD;
    state->position = lseek(state->fd, 0, SEEK_SET);
    return holds_copy(state, CALL(sendfile, state->fd, source_file(), AT(&offset), 2 * SIZE), SIZE);
}

static int do_copy_file_range(State *state)
{
    off_t from = state->position % PERIOD, to = 0;
    return holds_copy(
        state, CALL(copy_file_range, source_file(), AT(&from), state->fd, AT(&to), SIZE), SIZE);
}

/* It asks for more than the pipe holds, and must not wait for that. */
static int do_splice(State *state)
{
    static int fds[2];
    if (fds[1] == 0)
        must(pipe(fds) == 0 && fcntl(fds[1], F_SETPIPE_SZ, SIZE) > 0, "pipe");
    must(write(fds[1], next_bytes(state), SIZE / 2) == SIZE / 2, "write");
    long result = CALL(splice, fds[0], 0, state->fd, 0, SIZE);
    for (long done = result; done >= 0 && done < SIZE / 2;)
        done += splice(fds[0], NULL, state->fd, NULL, SIZE, 0);
    state->position += SIZE / 2;
    return result == SIZE / 2;
}

static int do_recv_all(State *state)
{
    return received(state, CALL(recvfrom, state->fd, AT(buffer), SIZE, MSG_WAITALL), SIZE);
}

static int do_recvmsg_all(State *state)
{
    struct iovec parts[PARTS];
    split(buffer, parts);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = PARTS};
    return received(state, CALL(recvmsg, state->fd, AT(&message), MSG_WAITALL), SIZE) &&
           is_split(buffer, parts);
}

static int do_recvmmsg(State *state)
{
    struct iovec parts[MESSAGES];
    struct mmsghdr messages[MESSAGES];
    for (size_t i = 0; i < MESSAGES; i++) {
        parts[i] = (struct iovec){buffer + i * MESSAGE, MESSAGE};
        messages[i] = (struct mmsghdr){{.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    return received(state, CALL(recvmmsg, state->fd, AT(messages), MESSAGES) * MESSAGE,
                    MESSAGES * MESSAGE);
}

/* The timeout is tested after each message, so it has expired after the first. */
static int do_recvmmsg_timed(State *state)
{
    struct mmsghdr messages[2] = {{{.msg_iov = &(struct iovec){buffer, MESSAGE}, .msg_iovlen = 1}}};
    must(write(state->other, next_bytes(state), MESSAGE) == MESSAGE, "write");
    long count = CALL(recvmmsg, state->fd, AT(messages), 2, 0, AT((&(struct timespec){0, 1})));
    return received(state, count * MESSAGE, MESSAGE);
}

/* These are short by nature, and must stay so. */
static int do_recv_packet(State *state)
{
    return received(state, CALL(recvfrom, state->fd, AT(buffer), SIZE, MSG_WAITALL), MESSAGE);
}

static int do_read_some(State *state)
{
    long got = CALL(read, state->fd, AT(buffer), SIZE);
    return received(state, got, got) && got < SIZE;
}

static int do_write_some(State *state)
{
    long result = CALL(write, state->fd, AT(next_bytes(state)), SIZE);
    return moved(state, result, result) && (result > 0 || result == -EAGAIN);
}

static void note_signal(int number)
{
    (void)number;
}

/* Nothing reads meanwhile, so only the signal can end this write. It comes again if it was early.
 */
static int do_write_until_signal(State *state)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = note_signal}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR2};
    event._sigev_un._tid = gettid();
    timer_t timer;
    must(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0, "timer_create");
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 200000}}, NULL);
    long result = CALL(write, state->fd, AT(next_bytes(state)), SIZE);
    timer_delete(timer);
    return result == -EINTR || received(state, read(state->other, buffer, SIZE), result);
}

static int is_random_to_end(long result)
{
    static const unsigned char zeros[16];
    int is_right = result == SIZE && memcmp(buffer + SIZE - sizeof zeros, zeros, sizeof zeros) != 0;
    memset(buffer + SIZE - sizeof zeros, 0, sizeof zeros);
    return is_right;
}

static int do_getrandom(State *state)
{
    (void)state;
    return is_random_to_end(CALL(getrandom, AT(buffer), SIZE));
}

static int do_read_random(State *state)
{
    return is_random_to_end(CALL(read, state->fd, AT(buffer), SIZE));
}

static int do_readv_zero(State *state)
{
    struct iovec parts[PARTS];
    split(buffer, parts);
    buffer[SIZE - 1] = 1;
    return CALL(readv, state->fd, AT(parts), PARTS) == SIZE && buffer[SIZE - 1] == 0;
}

/* The directory may change, but hardly by half. */
static int do_getdents(State *state)
{
    lseek(state->fd, 0, SEEK_SET);
    return CALL(getdents64, state->fd, AT(buffer), SIZE) > state->position / 2;
}

static int do_fallocate(State *state)
{
    return ftruncate(state->fd, 0) == 0 && CALL(fallocate, state->fd, 0, 0, 2 * SIZE) == 0;
}
