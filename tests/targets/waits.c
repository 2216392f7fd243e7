/* Programs that would notice a careless sampler. Each reports as JSON on SIGTERM. */
#include "filter.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/socket.h>

static atomic_long interruptions, timeouts, starved, rounds, failures;
static sigset_t term;

static int wait_in_epoll(int milliseconds)
{
    static _Thread_local int fd;
    struct epoll_event event;
    fd = fd ? fd : epoll_create1(0);
    return epoll_wait(fd, &event, 1, milliseconds);
}

static int wait_for_signal(int milliseconds)
{
    sigset_t never = block_signal(SIGUSR2);
    return sigtimedwait(&never, NULL, &(struct timespec){0, milliseconds * 1000000L});
}

static int wait_on_socket(int milliseconds)
{
    static _Thread_local int pair[2];
    if (!pair[0])
        must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
    struct timeval timeout = {0, milliseconds * 1000L};
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    char byte;
    return (int)read(pair[0], &byte, 1);
}

static int wait_in_sleep(int milliseconds)
{
    return usleep(milliseconds * 1000);
}

static int wait_in_poll(int milliseconds)
{
    return poll(NULL, 0, milliseconds);
}

typedef int (*Wait)(int milliseconds);
static Wait waits[] = {wait_in_epoll, wait_for_signal, wait_on_socket, wait_in_sleep, wait_in_poll};
enum { WAITS = sizeof waits / sizeof *waits };

/* Far longer than the gap between captures, so a timeout that each one renewed would never fire. */
static void *wait_long(void *wait)
{
    for (;; timeouts++) {
        double start = seconds();
        interruptions += (*(Wait *)wait)(200) < 0 && errno == EINTR;
        starved += seconds() - start < 0.19 || seconds() - start > 1;
    }
    return NULL;
}

/* Often running when it is looked at, and waiting by the time that it is stopped. */
static void *wait_briefly(void *wait)
{
    for (unsigned seed = 1;; rounds++) {
        burn(rand_r(&seed) % 400000);
        interruptions += (*(Wait *)wait)(1) < 0 && errno == EINTR;
    }
    return NULL;
}

static void report_at_end(void)
{
    announce("ready");
    while (sigwaitinfo(&term, NULL) < 0)
        interruptions++;
    printf("{\"eintrs\": %ld, \"timeouts\": %ld, \"untimely\": %ld, \"rounds\": %ld, "
           "\"failures\": %ld}\n",
           interruptions, timeouts, starved, rounds, failures);
    fflush(stdout);
    _exit(0);
}

static void all_waits(void)
{
    for (int i = 0; i < WAITS; i++) {
        start_thread(wait_long, &waits[i]);
        start_thread(wait_briefly, &waits[i]);
    }
    report_at_end();
}

static void no_restart(void)
{
    filter_syscall(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    all_waits();
}

enum { LONG_WRITE = 1 << 20 };
static int channel[2];

static void *write_long(void *unused)
{
    static char bytes[LONG_WRITE];
    failures += write(channel[1], bytes, sizeof bytes) != sizeof bytes;
    rounds++;
    close(channel[1]);
    return unused;
}

/* The write sleeps, half done, until SIGUSR1 has the pipe drained. */
static void long_write(void)
{
    sigset_t go = block_signal(SIGUSR1);
    must(pipe(channel) == 0, "pipe");
    pthread_t writer = start_thread(write_long, NULL);
    poll(&(struct pollfd){channel[0], POLLIN, 0}, 1, -1);
    usleep(20000);
    announce("ready");
    sigwaitinfo(&go, NULL);
    char block[4096];
    while (read(channel[0], block, sizeof block) > 0)
        usleep(500);
    pthread_join(writer, NULL);
    report_at_end();
}

static atomic_long received;

static void count_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    failures += info->si_value.sival_int != (int)received++;
}

static void *spin(void *unused)
{
    for (;;)
        burn(1000);
    return unused;
}

/* Each signal carries its number in the sequence, so a lost or doubled one shows. */
static void *send_signals(void *receiver)
{
    for (int sent = 0;; rounds++) {
        pthread_sigqueue(*(pthread_t *)receiver, SIGRTMIN, (union sigval){.sival_int = sent++});
        for (double start = seconds(); received < sent;) {
            if (seconds() - start > 20) {
                failures++;
                return NULL;
            }
        }
    }
}

static void signals(void)
{
    static pthread_t receiver;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO},
              NULL);
    receiver = start_thread(spin, NULL);
    start_thread(send_signals, &receiver);
    announce("ready");
    sigwaitinfo(&term, NULL);
    for (long seen = rounds; rounds == seen && !failures;) /* it is not stuck on a lost one */
        usleep(1000);
    raise(SIGTERM);
    report_at_end();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"all", all_waits},
                                 {"no-restart", no_restart},
                                 {"long-write", long_write},
                                 {"signals", signals},
                                 {0}};
    term = block_signal(SIGTERM);
    return run_mode(modes, argc, argv);
}
