#include "preload/session.h"

#include "preload/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BEGINNING = 1, FIRST_EPOCH = 2, SECOND = 1000000000 };

/* No thread has this epoch, so each comes to pm_session_join. */
static uint32_t no_epoch = UINT32_MAX;
PmProcessState *pm_process = (PmProcessState *)&no_epoch;
_Thread_local PmThreadState pm_thread = {.epoch = UINT32_MAX - 1};
uint64_t pm_sample_bytes;

static PmRing *ring;
static bool is_tracing;
static uint32_t begin_flags;
static char program[PATH_MAX];
static int (*read_clock)(clockid_t clock, struct timespec *time);

const char *pm_session_program(void)
{
    return program;
}

/* System calls are made directly: the C library's may be wrapped, or be points of cancellation. */
void *pm_session_map(size_t size)
{
    int before = errno;
    long memory = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    bool is_made = memory != -1 && syscall(SYS_madvise, memory, size, MADV_WIPEONFORK) == 0;
    if (is_made)
        syscall(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    errno = before;
    return is_made ? (void *)memory : NULL;
}

static PmRing *map_ring(const char *path)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    long memory =
        syscall(SYS_lseek, fd, 0L, SEEK_END) == sizeof(PmRing)
            ? syscall(SYS_mmap, NULL, sizeof(PmRing), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L)
            : -1;
    syscall(SYS_close, fd);
    return memory != -1 && ((PmRing *)memory)->magic == PM_RING_MAGIC ? (PmRing *)memory : NULL;
}

static bool has_reader(void)
{
    return (pm_load(&ring->reader) & FUTEX_TID_MASK) != 0;
}

static bool turn_away(void)
{
    __atomic_fetch_add(&ring->turned_away, 1, __ATOMIC_RELAXED);
    return is_tracing = false;
}

void pm_session_note_exec(bool is_under_way)
{
    if (!ring)
        return;
    int pid = (int)syscall(SYS_getpid);
    pm_store(&ring->starts[pid % PM_RING_STARTS], is_under_way ? pid : -pid);
}

/* The child may have been quicker. */
void pm_session_note_spawn(int pid)
{
    int32_t *start = ring ? &ring->starts[pid % PM_RING_STARTS] : NULL;
    int32_t seen = start ? pm_load(start) : -pid;
    if (seen != -pid)
        pm_swap_if(start, &seen, pid);
}

bool pm_session_open(char **environment)
{
    static const char prefix[] = PM_RING_VARIABLE "=";
    while (*environment && strncmp(*environment, prefix, sizeof prefix - 1) != 0)
        environment++;
    if (!*environment || !(ring = map_ring(*environment + sizeof prefix - 1)) || !has_reader())
        return false;
    pm_session_note_exec(false);
    PmProcessState *process = pm_session_map(sizeof *process);
    /* A preloaded one may give a false time. */
    read_clock = pm_objects_lookup_in_libc("clock_gettime") ?: (void *)clock_gettime;
    if (!process)
        return turn_away();
    const char *given = (const char *)getauxval(AT_EXECFN) ?: "";
    if (syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1) < 0)
        memcpy(program, given, strnlen(given, sizeof program - 1));
    struct stat space;
    if (syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &space, 0) != 0 ||
        space.st_ino != ring->pid_namespace)
        begin_flags = PM_SLOT_IS_NESTED;
    pm_sample_bytes = ring->sample_bytes;
    pm_process = process;
    return is_tracing = true;
}

static void ring_doorbell(void)
{
    int before = errno;
    pm_store(&ring->doorbell, 1);
    syscall(SYS_futex, &ring->doorbell, FUTEX_WAKE, 1);
    errno = before;
}

static bool await_room(uint64_t tail)
{
    if (!has_reader()) {
        is_tracing = false;
        pm_store(&pm_process->epoch, 0);
        return false;
    }
    int before = errno;
    __atomic_store_n(&ring->is_awaited, 1, __ATOMIC_SEQ_CST);
    ring_doorbell();
    if (__atomic_load_n(&ring->tail, __ATOMIC_SEQ_CST) == tail)
        syscall(SYS_futex, &ring->is_awaited, FUTEX_WAIT, 1, &(struct timespec){0, SECOND / 10});
    errno = before;
    return true;
}

static PmSlot *claim(uint64_t *claimed)
{
    for (uint64_t position = pm_load(&ring->head);;) {
        PmSlot *slot = &ring->slots[position % PM_RING_SLOTS];
        uint64_t turn = pm_turn(position, 0, PM_SLOT_FREE), lap = pm_turn_lap(turn);
        if (pm_swap_if(&slot->turn, &turn, pm_turn(position, pm_process->index, PM_SLOT_CLAIMED))) {
            pm_store(&ring->head, position + 1);
            pm_ring_prefetch(ring, position);
            *claimed = position;
            return slot;
        }
        uint64_t tail = pm_turn_lap(turn) == lap ? 0 : pm_load(&ring->tail);
        if (position < tail)
            position = tail;
        else if (pm_turn_lap(turn) >= lap)
            position++;
        else if (position - tail < PM_RING_SLOTS)
            position += pm_turn_lap(pm_load(&slot->turn)) < lap; /* the reader still watches it */
        else if (!await_room(tail))
            return NULL;
    }
}

void pm_send(PmSlotKind kind, uint32_t flags, const uint64_t words[PM_RING_WORDS])
{
    struct timespec now = {0};
    if (kind != PM_SLOT_DATA)
        read_clock(CLOCK_MONOTONIC, &now);
    uint64_t position;
    PmSlot *slot = is_tracing ? claim(&position) : NULL;
    if (!slot)
        return;
    slot->time = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
    slot->tid = pm_thread.tid;
    slot->flags = flags;
    for (int i = 0; i < PM_RING_WORDS; i++)
        slot->words[i] = words[i];
    pm_store(&slot->turn, pm_turn(position, pm_process->index, kind));
    /* A short-lived program's files are opened while they are still there. */
    if (position % (PM_RING_SLOTS / 4) == 0 || kind == PM_SLOT_MODULE)
        ring_doorbell();
}

void pm_send_data(const void *data, size_t size)
{
    uint64_t words[PM_RING_WORDS] = {0};
    for (size_t done = 0; done < size; done += sizeof words) {
        size_t part = size - done < sizeof words ? size - done : sizeof words;
        memcpy(words, (const char *)data + done, part);
        pm_send(PM_SLOT_DATA, (uint32_t)part, words);
    }
}

static bool take_index(void)
{
    for (uint32_t i = 0; i < PM_RING_PROCESSES; i++) {
        uint32_t *is_used = &ring->processes[i].is_used;
        pm_process->index = i;
        if (!pm_load(is_used) && pm_swap_if(is_used, &(uint32_t){0}, 1))
            return true;
    }
    return false;
}

/* A sandbox may forbid getppid, so a child has it from the memory that it inherits. */
static void begin_process(void)
{
    static uint64_t pid;
    uint64_t parent = pid;
    if (!take_index()) {
        turn_away();
        return;
    }
    pid = (uint64_t)syscall(SYS_getpid);
    begin_flags |= pid == 1 ? PM_SLOT_IS_NESTED : 0;
    pm_send_data(program, strlen(program));
    pm_send(PM_SLOT_BEGIN, begin_flags, PM_WORDS(pid, parent));
    begin_flags |= PM_SLOT_IS_FORK;
    pm_store(&pm_process->epoch,
             FIRST_EPOCH + __atomic_fetch_add(&ring->begun, 1, __ATOMIC_RELAXED) % INT32_MAX);
}

/* A new thread that has the address of an earlier one has outlived it, and takes over its tally. */
static PmTally *take_tally(PmRingProcess *totals)
{
    for (uint32_t i = 1; i < PM_RING_TALLIES; i++) {
        uintptr_t owner = 0;
        if (!pm_swap_if(&pm_process->tally_owners[i], &owner, (uintptr_t)&pm_thread) &&
            owner != (uintptr_t)&pm_thread)
            continue;
        for (uint32_t last = pm_load(&totals->last_tally);
             last < i && !pm_swap_if(&totals->last_tally, &last, i);)
            continue;
        return &totals->tallies[i];
    }
    return totals->tallies;
}

bool pm_session_join(void)
{
    if (!is_tracing)
        return false;
    pm_thread.tid = (uint32_t)syscall(SYS_gettid);
    if (pm_swap_if(&pm_process->epoch, &(uint32_t){0}, BEGINNING))
        begin_process();
    while (pm_load(&is_tracing) && pm_load(&pm_process->epoch) == BEGINNING)
        syscall(SYS_sched_yield);
    uint32_t epoch = pm_load(&pm_process->epoch);
    if (epoch < FIRST_EPOCH)
        return false;
    pm_thread.epoch = epoch;
    pm_thread.totals = &ring->processes[pm_process->index];
    pm_thread.tally = take_tally(pm_thread.totals);
    pm_thread.until_sample = 0;
    pm_thread.random = 0;
    pm_send(PM_SLOT_THREAD, 0, PM_WORDS((uintptr_t)pthread_self()));
    return true;
}
