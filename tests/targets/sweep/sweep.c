/*
 * sweep SEED [strict|alone|exposed] [contended] [CASE...]: makes every kind of system call that a
 * stop can change, and counts the results that are not what an undisturbed run gives. The cases
 * take turns in a seeded order, on the first thread and on another, while a sleeper for each kind
 * of timed wait stands by. With `strict`, restart_syscall is fatal; `alone` is that without the
 * sleepers, so that stops come faster. With `exposed`, the ignored signal may also wake a sleeper
 * whose timeout is a socket's or a terminal's, which no tracer can shorten. With `contended`, a
 * thread keeps taking the mmap lock. SIGTERM ends it, with a line of JSON.
 */
#include "../filter.h"
#include "transfers.h"
#include "waits.h"

#include <sys/wait.h>

enum { TURN_MILLISECONDS = 20, SLEEP_MILLISECONDS = 200, MAX_FDS = 256 };

static void spin(double duration)
{
    for (double end = seconds() + duration; seconds() < end;)
        continue;
}

/* SIGCHLD is at its default, so it must wake nobody. The sleepers are what can tell. */
static int do_children(State *state)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        usleep((useconds_t)(state->calls % 500));
        _exit(0);
    }
    spin(1e-3);
    return waitpid(child, NULL, 0) == child;
}

static pid_t sweep_pid;

static void signal_on_request(State *shared)
{
    for (char byte; read(shared->other, &byte, 1) == 1; kill(sweep_pid, SIGWINCH))
        usleep(100);
}

static int do_ignored_signal(State *state)
{
    int is_asked = write(state->fd, "", 1) == 1;
    spin(2e-3);
    return is_asked;
}

static const Case cases[] = {
    {"write to a pipe", open_pipe, drain, do_write},
    {"write to a socket", open_unix, drain, do_write},
    {"write to a terminal", open_terminal, drain, do_write_terminal},
    {"write with a timeout", open_timed_tcp, drain, do_write},
    {"write that does not block", open_nonblocking, drain, do_write_some},
    {"write until a signal", open_pipe, NULL, do_write_until_signal},
    {"writev", open_pipe, drain, do_writev},
    {"send", open_tcp, drain, do_send},
    {"sendmsg", open_unix, drain_descriptors, do_sendmsg},
    {"sendmmsg of packets", open_packets, drain, do_sendmmsg},
    {"sendmmsg to a stream", open_tcp, drain, do_sendmmsg},
    {"sendfile to a socket", open_tcp, drain, do_sendfile},
    {"sendfile to the end", open_file, NULL, do_sendfile_to_end},
    {"copy_file_range", open_file, NULL, do_copy_file_range},
    {"splice", open_unix, drain, do_splice},
    {"recv all", open_tcp, feed, do_recv_all},
    {"recvmsg all", open_unix, feed, do_recvmsg_all},
    {"recv of a packet", open_packets, feed_slowly, do_recv_packet},
    {"recvmmsg", open_packets, feed_slowly, do_recvmmsg},
    {"recvmmsg that times out", open_packets, NULL, do_recvmmsg_timed},
    {"plain read", open_unix, feed_slowly, do_read_some},
    {"getrandom", NULL, NULL, do_getrandom},
    {"read of urandom", open_random, NULL, do_read_random},
    {"readv of zero", open_zero, NULL, do_readv_zero},
    {"getdents", open_directory, NULL, do_getdents},
    {"fallocate", open_file, NULL, do_fallocate},
    {"brief waits", open_brief, NULL, do_brief_wait},
    {"aio", open_aio, NULL, do_getevents},
    {"io_uring wait", open_uring, NULL, do_uring_wait},
    {"io_uring worker", open_uring, NULL, do_uring_worker},
    {"children", NULL, NULL, do_children},
    {"ignored signal", open_pipe, signal_on_request, do_ignored_signal},
};

enum { CASES = sizeof cases / sizeof *cases };

static State *states, sleepers[TIMED_WAITS];
static int chosen[CASES], chosen_count;
static Idle idles[TIMED_WAITS];
static pthread_barrier_t change_of_turn;
static unsigned seed;
static int is_strict, is_exposed;
static _Atomic int is_ending;

static void start_case(int index)
{
    const Case *each = &cases[index];
    if (each->open && !each->open(&states[index]))
        return;
    chosen[chosen_count++] = index;
    pid_t middle = each->peer ? fork() : -1;
    /* A peer is no child, and ends when the other side is closed. */
    if (middle == 0 && fork() == 0) {
        for (int fd = 0; fd < MAX_FDS; fd++)
            if (fd != states[index].other)
                close(fd);
        each->peer(&states[index]);
    }
    if (middle == 0)
        _exit(0);
    if (middle > 0)
        waitpid(middle, NULL, 0);
}

static void take_turn(void)
{
    int index = chosen[rand_r(&seed) % chosen_count];
    for (double end = seconds() + 1e-3 * TURN_MILLISECONDS; seconds() < end; states[index].calls++)
        states[index].effects += !cases[index].call(&states[index]);
}

static void *take_turns(void *is_first)
{
    for (int is_mine = is_first != NULL; !is_first || !is_ending; is_mine = !is_mine) {
        if (is_mine)
            take_turn();
        pthread_barrier_wait(&change_of_turn);
    }
    return NULL;
}

static void *sleep_by(void *idle)
{
    int kind = (int)((Idle *)idle - idles);
    if (kind >= TIMED_BY_ARGUMENT && !is_exposed)
        block_signal(SIGWINCH);
    Idle at_once = *(Idle *)idle;
    at_once.milliseconds = 0;
    if (kind < TIMED_BY_ARGUMENT && !has_expired(wait_timed(&at_once, kind)))
        return NULL; /* this kernel lacks the call */
    for (usleep((useconds_t)kind * 1000 * ((Idle *)idle)->milliseconds / TIMED_WAITS);;
         sleepers[kind].calls++)
        sleepers[kind].effects += !waits_on_time(idle, kind);
}

/* A copy of a stack waits for the lock that this holds. */
static void *hold_mmap_lock(void *unused)
{
    enum { BYTES = 512 << 20 };
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, BYTES, MADV_NOHUGEPAGE);
    madvise(memory, BYTES, MADV_DONTFORK);
    memset(memory, 1, BYTES);
    for (int is_writable = 0;; is_writable = !is_writable) {
        mprotect(memory, BYTES, PROT_READ | (is_writable ? PROT_WRITE : 0));
        usleep(300);
    }
    return unused;
}

static void *await_end(void *signals)
{
    while (sigwaitinfo(signals, NULL) != SIGTERM)
        continue;
    is_ending = 1;
    return NULL;
}

static void print_counts(const char *name, const State *state)
{
    printf("\"%s\": {\"calls\": %ld, \"effects\": %ld}, ", name, state->calls, state->effects);
}

static void report(void)
{
    printf("{");
    for (int i = 0; i < chosen_count; i++)
        print_counts(cases[chosen[i]].name, &states[chosen[i]]);
    for (int i = 0; i < TIMED_WAITS; i++) {
        print_counts(timed_waits[i], &sleepers[i]);
        semctl(idles[i].semaphore, 0, IPC_RMID);
    }
    printf("\"registers\": {\"effects\": %ld}}\n", changed_registers);
    if (brief.milliseconds != 0)
        semctl(brief.semaphore, 0, IPC_RMID);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    seed = (unsigned)number_argument(argc, argv, 1, 1);
    sweep_pid = getpid();
    int is_alone = argc > 2 && strcmp(argv[2], "alone") == 0;
    is_strict = is_alone || (argc > 2 && strcmp(argv[2], "strict") == 0);
    is_exposed = argc > 2 && strcmp(argv[2], "exposed") == 0;
    int first_name = 2 + is_strict + is_exposed;
    int is_contended = argc > first_name && strcmp(argv[first_name], "contended") == 0;
    first_name += is_contended;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(i % PERIOD);
    states = mmap(NULL, CASES * sizeof *states, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                  -1, 0);
    for (int i = 0; i < CASES; i++)
        for (int j = first_name; j == first_name || j < argc; j++)
            if (j >= argc || strcmp(argv[j], cases[i].name) == 0)
                start_case(i);
    must(chosen_count > 0, "no such case");
    if (is_strict)
        filter_syscall(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    const char *slowdown = getenv("TEST_SLOWDOWN");
    sigset_t ending = block_signal(SIGTERM);
    start_thread(await_end, &ending);
    for (int i = 0; i < TIMED_WAITS; i++) {
        idles[i] = open_idle(SLEEP_MILLISECONDS * (slowdown ? atol(slowdown) : 1));
        if (!is_alone)
            start_thread(sleep_by, &idles[i]);
    }
    pthread_barrier_init(&change_of_turn, NULL, 2);
    start_thread(take_turns, NULL);
    if (is_contended)
        start_thread(hold_mmap_lock, NULL);
    announce("ready");
    take_turns(&seed);
    report();
    _exit(0);
}
