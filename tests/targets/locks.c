/* Threads that wait for one another. Each thread's name says what it waits for, or that it holds.
 */
#include "target.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int argument_count;
static char **arguments;

static void call_self(const char *name)
{
    prctl(PR_SET_NAME, name);
}

static void *rest(void)
{
    for (;;)
        pause();
    return NULL;
}

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

OWN_FRAME static void *transfer(void *unused)
{
    call_self("transfer");
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&journal);
    return unused;
}

OWN_FRAME static void *audit(void *unused)
{
    call_self("audit");
    pthread_mutex_lock(&journal);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&accounts);
    return unused;
}

OWN_FRAME static void *show_balance(void *unused)
{
    call_self("teller");
    pthread_mutex_lock(&accounts);
    return unused;
}

static void deadlock(void)
{
    pthread_barrier_init(&both_hold, NULL, 3);
    start_thread(transfer, NULL);
    start_thread(audit, NULL);
    pthread_barrier_wait(&both_hold);
    for (int i = 0; i < 6; i++)
        start_thread(show_balance, NULL);
    announce("ready");
    rest();
}

static struct timespec in_a_day(void)
{
    return (struct timespec){time(NULL) + 86400};
}

/* A cycle that a timeout will end. */
static void backs_off(void)
{
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_mutex_lock(&journal);
    start_thread(transfer, NULL);
    pthread_barrier_wait(&both_hold);
    announce("ready");
    struct timespec until = in_a_day();
    pthread_mutex_timedlock(&accounts, &until);
}

static void join_cycle(void)
{
    pthread_mutex_lock(&accounts);
    pthread_t teller = start_thread(show_balance, NULL);
    announce("ready");
    pthread_join(teller, NULL);
}

static struct {
    long version;
    pthread_mutex_t lock;
} table = {1, PTHREAD_MUTEX_INITIALIZER};
static pthread_mutex_t recursive, timed, inheriting, robust, abandoned, *on_heap;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_t holder;
static sem_t tokens, all_held;

/* It has a mutex's words, and is none. */
static struct {
    int word[10];
} __attribute__((aligned(8))) homemade;

static void *hold_all(void *unused)
{
    call_self("holder");
    pthread_mutex_t *all[] = {&table.lock, &recursive, &recursive, &timed,
                              &inheriting, &robust,    on_heap};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        pthread_mutex_lock(all[i]);
    pthread_rwlock_wrlock(&written);
    pthread_rwlock_rdlock(&shared);
    memcpy(&homemade, &table.lock, sizeof homemade);
    homemade.word[0] = 2;
    sem_post(&all_held);
    return rest() ?: unused;
}

static void *abandon(void *unused)
{
    pthread_mutex_lock(&abandoned);
    return unused;
}

static int is(const char *name, const char *other)
{
    return strcmp(name, other) == 0;
}

OWN_FRAME static void *wait_for(void *name)
{
    call_self(name);
    struct timespec until = in_a_day();
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    const struct {
        const char *name;
        pthread_mutex_t *mutex;
    } mutexes[] = {{"plain", &table.lock}, {"recursive", &recursive}, {"inheriting", &inheriting},
                   {"robust", &robust},    {"abandoned", &abandoned}, {"on_heap", on_heap}};
    for (size_t i = 0; i < sizeof mutexes / sizeof *mutexes; i++)
        if (is(name, mutexes[i].name))
            pthread_mutex_lock(mutexes[i].mutex);
    if (is(name, "timed"))
        pthread_mutex_timedlock(&timed, &until);
    if (is(name, "reader"))
        pthread_rwlock_rdlock(&written);
    if (is(name, "writer") || is(name, "after_readers"))
        pthread_rwlock_wrlock(is(name, "writer") ? &written : &shared);
    if (is(name, "condition") && pthread_mutex_lock(&own) == 0)
        pthread_cond_wait(&work_arrived, &own);
    if (is(name, "join"))
        pthread_join(holder, NULL);
    if (is(name, "semaphore"))
        sem_wait(&tokens);
    if (is(name, "homemade"))
        syscall(SYS_futex, &homemade, FUTEX_WAIT_PRIVATE, 2, NULL);
    announce("woken");
    return NULL;
}

static void kinds(void)
{
    pthread_mutexattr_t attributes[3];
    for (int i = 0; i < 3; i++)
        pthread_mutexattr_init(&attributes[i]);
    pthread_mutexattr_settype(&attributes[0], PTHREAD_MUTEX_RECURSIVE);
    pthread_mutexattr_setprotocol(&attributes[1], PTHREAD_PRIO_INHERIT);
    pthread_mutexattr_setrobust(&attributes[2], PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&recursive, &attributes[0]);
    pthread_mutex_init(&inheriting, &attributes[1]);
    pthread_mutex_init(&robust, &attributes[2]);
    on_heap = calloc(1, sizeof(pthread_mutex_t));
#ifdef __aarch64__
    must(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0) == 0, "prctl");
    on_heap = (void *)((char *)on_heap + (0x2aUL << 56));
#endif
    sem_init(&tokens, 0, 0);
    sem_init(&all_held, 0, 0);
    pthread_join(start_thread(abandon, NULL), NULL);
    holder = start_thread(hold_all, NULL);
    sem_wait(&all_held);
    static const char *const names[] = {
        "plain",  "recursive", "timed",         "inheriting", "robust", "abandoned", "on_heap",
        "reader", "writer",    "after_readers", "condition",  "join",   "semaphore", "homemade"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        start_thread(wait_for, (void *)names[i]);
    announce("ready");
    rest();
}

static int pipe_ends[2], unix_ends[2], tcp_end, child;

static void *wait_for_process(void *name)
{
    call_self(name);
    char byte;
    if (is(name, "flock"))
        flock(open("whole.lock", O_RDWR), LOCK_EX);
    else if (is(name, "fcntl"))
        fcntl(open("range.lock", O_RDWR), F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    else if (is(name, "child"))
        waitpid(child, NULL, 0);
    else
        must(read(is(name, "pipe")   ? pipe_ends[0]
                  : is(name, "unix") ? unix_ends[0]
                                     : tcp_end,
                  &byte, 1) >= 0,
             "read");
    return NULL;
}

/* The child is at the other end of everything. A second child makes sure that it is not just the
 * only one. */
static void processes(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (fork() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        rest();
    must(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, unix_ends) == 0 &&
             bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
             listen(listener, 1) == 0 &&
             getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0,
         "sockets");
    if ((child = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        call_self("other");
        flock(open("whole.lock", O_RDWR | O_CREAT, 0600), LOCK_EX);
        fcntl(open("range.lock", O_RDWR | O_CREAT, 0600), F_SETLKW,
              &(struct flock){.l_type = F_WRLCK});
        must(connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address,
                     sizeof address) == 0,
             "connect");
        rest();
    }
    close(pipe_ends[1]);
    close(unix_ends[1]);
    tcp_end = accept(listener, NULL, NULL);
    static const char *const names[] = {"flock", "fcntl", "child", "pipe", "unix", "tcp"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        start_thread(wait_for_process, (void *)names[i]);
    printf("%d %d ", child, ntohs(address.sin_port));
    announce("ready");
    rest();
}

enum { ORDERED_LOCKS = 4 };
static pthread_mutex_t ordered[ORDERED_LOCKS];

/* Each lock passes from thread to thread, so that looks at different instants can make a cycle. */
static void *take_in_order(void *unused)
{
    for (unsigned seed = (unsigned)syscall(SYS_gettid);;) {
        int first = rand_r(&seed) % (ORDERED_LOCKS - 1);
        int second = first + 1 + rand_r(&seed) % (ORDERED_LOCKS - 1 - first);
        pthread_mutex_lock(&ordered[first]);
        pthread_mutex_lock(&ordered[second]);
        if (rand_r(&seed) % 4 == 0)
            usleep(1);
        pthread_mutex_unlock(&ordered[first]);
        burn(rand_r(&seed) % 2000);
        pthread_mutex_unlock(&ordered[second]);
    }
    return unused;
}

static void in_order(void)
{
    for (int i = 0; i < 8; i++)
        start_thread(take_in_order, NULL);
    announce("ready");
    rest();
}

static inline __attribute__((always_inline)) void work(long microseconds)
{
    if (is(arguments[2], "asleep"))
        usleep((useconds_t)microseconds);
    else
        for (double end = seconds() + 1e-6 * (double)microseconds; seconds() < end;)
            burn(200);
    KEEP_FRAME();
}

OWN_FRAME static void rebuild_index(void)
{
    work(number_argument(argument_count, arguments, 3, 800));
}

OWN_FRAME static void append_row(void)
{
    work(number_argument(argument_count, arguments, 4, 200));
}

OWN_FRAME static void *update_table(void *unused)
{
    call_self("writer");
    for (unsigned seed = (unsigned)syscall(SYS_gettid);;
         usleep((useconds_t)number_argument(argument_count, arguments, 5, 1))) {
        pthread_mutex_lock(&table.lock);
        (rand_r(&seed) % 2 ? rebuild_index : append_row)();
        pthread_mutex_unlock(&table.lock);
    }
    return unused;
}

/* contend busy|asleep [FIRST_US SECOND_US BETWEEN_US]: two critical sections, beside an idle pool.
 */
static void contend(void)
{
    for (int i = 0; i < 6; i++)
        start_thread(update_table, NULL);
    for (int i = 0; i < 4; i++)
        start_thread(wait_for, "condition");
    announce("ready");
    rest();
}

static void *sleep_on(void *unused)
{
    return rest() ?: unused;
}

/* crowd COUNT waiting|idle */
static void crowd(void)
{
    pthread_mutex_lock(&accounts);
    for (long i = number_argument(argument_count, arguments, 2, 0); i > 0; i--)
        start_thread(is(arguments[3], "waiting") ? show_balance : sleep_on, NULL);
    announce("ready");
    rest();
}

int main(int argc, char **argv)
{
    argument_count = argc;
    arguments = argv;
    return run_mode((const Mode[]){{"deadlock", deadlock},
                                   {"backs-off", backs_off},
                                   {"join-cycle", join_cycle},
                                   {"kinds", kinds},
                                   {"processes", processes},
                                   {"in-order", in_order},
                                   {"contend", contend},
                                   {"crowd", crowd},
                                   {0}},
                    argc, argv);
}
