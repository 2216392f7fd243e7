/*
 * What pmprof-heap and the library that it preloads agree on: a file that all processes of a
 * command map, with one ring of events. What is in the ring survives the process that wrote it.
 *
 * A writer claims the first slot that is free in the current lap, fills it, and then sets its kind.
 * The reader frees a slot for the next lap. One that is claimed and not yet filled it passes over,
 * and watches, so that a stopped or killed writer holds nobody up. Writers skip that slot until the
 * reader has come by again.
 *
 * A block's birth is written after the allocator's call, and its death before. So the events of one
 * address are in order, whichever threads they come from.
 */
#pragma once

#include "arch/prefetch.h"

#include <stdint.h>

#define PM_MALLOC_LIBRARY "pmprof-malloc.so"
#define PM_RING_VARIABLE "PMPROF_HEAP_RING" /* the file's path */
#define PM_RING_FILE "pmprof-ring"
#define PM_RING_MAGIC UINT64_C(0x31676e6972706d70)

enum {
    PM_RING_SLOTS = 1 << 15,
    PM_RING_PROCESSES = 2048, /* that are alive at once */
    PM_RING_STARTS = 1 << 14,
    PM_RING_TALLIES = 31,
    PM_RING_WORDS = 5,
    PM_RING_MAX_DEPTH = 1024,
    PM_CACHE_LINE = 64,
};

/* Each comment lists the words. Addresses of blocks are inverted, or a census would follow them. */
typedef enum {
    PM_SLOT_FREE,
    PM_SLOT_CLAIMED,
    PM_SLOT_DATA,     /* `flags` more bytes for the thread's next event that takes data */
    PM_SLOT_BEGIN,    /* PID, parent's PID. Data: the program's path */
    PM_SLOT_THREAD,   /* its pthread_t */
    PM_SLOT_NAME,     /* a pthread_t. Data: that thread's new name */
    PM_SLOT_MODULE,   /* start, end, bias, size of the build ID. Data: build ID, path */
    PM_SLOT_STACK,    /* ID, whether it is complete. Data: addresses within calls, leaf first */
    PM_SLOT_ALLOCATE, /* address, size, stack's ID; if sampled, the process's live and peak bytes */
    PM_SLOT_RELEASE,  /* address; the last two likewise */
    PM_SLOT_RESIZING, /* address. The thread's next ALLOCATE, RELEASE or KEEP says how it ended */
    PM_SLOT_KEEP,
    PM_SLOT_MAP,   /* address, size, stack's ID */
    PM_SLOT_UNMAP, /* address, size */
    PM_SLOT_REMAP, /* a MAP, if the thread's last UNMAP found anything */
    PM_SLOT_EXIT,  /* the destructors are running */
} PmSlotKind;

enum {
    PM_SLOT_IS_FORK = 1,   /* a flag of BEGIN */
    PM_SLOT_IS_NESTED = 2, /* likewise: the PIDs may be of another namespace than pmprof's */
};

/*
 * A small leak is rare among bytes. So when sampling, the first calls from each caller of the
 * allocator are all sent, with a hash of its address as their `flags`. Others have PM_RING_CALLERS.
 */
enum { PM_CERTAIN_CALLS = UINT8_MAX, PM_CALLER_BITS = 14, PM_RING_CALLERS = 1 << PM_CALLER_BITS };

typedef struct {
    uint64_t turn; /* see pm_turn */
    uint64_t time; /* of CLOCK_MONOTONIC, in nanoseconds */
    uint32_t tid, flags;
    uint64_t words[PM_RING_WORDS];
} PmSlot;

/* The counts of one thread, except that the first of a process is for all that found no other. */
typedef struct {
    _Alignas(PM_CACHE_LINE) uint64_t calls;
    uint64_t bytes, frees;
    uint64_t credit; /* bytes of `reserved` that are not live: see live_bytes.h */
} PmTally;

/* The totals are kept only where stacks are sampled. The reader zeroes it all after the process. */
typedef struct {
    _Alignas(PM_CACHE_LINE) uint64_t reserved; /* the live bytes, and all credits */
    uint64_t peak;
    uint32_t is_used, last_tally;
    PmTally tallies[PM_RING_TALLIES];
} PmRingProcess;

typedef struct {
    uint64_t magic;
    uint64_t sample_bytes;                 /* 0 for every allocation */
    uint64_t pid_namespace;                /* the inode of pmprof's */
    uint32_t reader;                       /* a robust futex: its TID for as long as pmprof reads */
    uint32_t begun;                        /* how many processes have */
    uint32_t turned_away;                  /* how many could not be traced */
    uint32_t doorbell;                     /* a futex that the reader sleeps on */
    _Alignas(PM_CACHE_LINE) uint64_t head; /* a hint: no earlier slot is free */
    _Alignas(PM_CACHE_LINE) uint64_t tail; /* the reader has come by all earlier slots */
    uint32_t is_awaited;                   /* a futex that writers sleep on while it is full */
    _Alignas(PM_CACHE_LINE) PmSlot slots[PM_RING_SLOTS];
    PmRingProcess processes[PM_RING_PROCESSES];
    /* By PID: that PID if it has started a program, and negated once the library is in that. */
    int32_t starts[PM_RING_STARTS];
} PmRing;

static inline uint64_t pm_turn(uint64_t position, uint32_t process, PmSlotKind kind)
{
    return position / PM_RING_SLOTS << 24 | process << 8 | kind;
}

static inline uint64_t pm_turn_lap(uint64_t turn)
{
    return turn >> 24;
}

static inline uint32_t pm_turn_process(uint64_t turn)
{
    return (turn >> 8) % PM_RING_PROCESSES;
}

static inline PmSlotKind pm_turn_kind(uint64_t turn)
{
    return (PmSlotKind)(turn & 0xff);
}

/* The other side wrote each slot last, on another core. */
static inline void pm_ring_prefetch(const PmRing *ring, uint64_t position)
{
    enum { AHEAD = 16 };
    pm_prefetch_to_write(&ring->slots[(position + AHEAD) % PM_RING_SLOTS]);
}

static inline uint64_t pm_ring_credits(const PmRingProcess *process)
{
    uint64_t sum = 0;
    for (uint32_t i = 1; i <= process->last_tally && i < PM_RING_TALLIES; i++)
        sum += __atomic_load_n(&process->tallies[i].credit, __ATOMIC_ACQUIRE);
    return sum;
}

/* Exact if no thread changes `reserved` meanwhile, and else never too high. */
static inline uint64_t pm_ring_live_bytes(const PmRingProcess *process)
{
    enum { TRIES = 4 };
    uint64_t before, after = __atomic_load_n(&process->reserved, __ATOMIC_ACQUIRE), credits;
    int tries = 0;
    do {
        before = after;
        credits = pm_ring_credits(process);
        after = __atomic_load_n(&process->reserved, __ATOMIC_ACQUIRE);
    } while (before != after && ++tries < TRIES);
    uint64_t least = before < after ? before : after;
    return least > credits ? least - credits : 0;
}
