/*
 * This process's part in a trace. The library runs inside the user's program: it starts no thread,
 * keeps no descriptor, takes no lock, allocates nothing from the heap, and prints nothing.
 */
#pragma once

#include "preload/ring.h"

#include <stdbool.h>
#include <stddef.h>

#define PM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define pm_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define pm_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define pm_swap_if(place, expected, value)                                                         \
    __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

enum { PM_SENT_BITS = 16, PM_SHADOW_LEAVES = 1 << 21 };

/* The kernel zeroes this in a child, however that was forked. */
typedef struct {
    uint32_t epoch; /* another in each process; below 2 until it has begun */
    uint32_t index; /* among the ring's processes */
    uintptr_t tally_owners[PM_RING_TALLIES];
    uint8_t caller_counts[PM_RING_CALLERS];
    uint64_t sent[1 << PM_SENT_BITS]; /* a cache of the stacks and modules that pmprof has */
    uint8_t *shadow[PM_SHADOW_LEAVES];
} PmProcessState;

typedef struct {
    uint32_t epoch; /* of the process in which the rest was set */
    uint32_t tid;
    bool is_busy; /* in a wrapper; or for good, once there is no trace */
    PmRingProcess *totals;
    PmTally *tally;
    int64_t until_sample;
    uint64_t random;
} PmThreadState;

#pragma GCC visibility push(hidden)
extern PmProcessState *pm_process;
extern _Thread_local PmThreadState pm_thread;
extern uint64_t pm_sample_bytes;
#pragma GCC visibility pop

/* Maps the ring that `environment` names. Without one, nothing is traced. */
bool pm_session_open(char **environment);

/* Announces the calling thread, and its process, unless that has been done. */
bool pm_session_join(void);

const char *pm_session_program(void);

/* See `starts` in the ring. */
void pm_session_note_exec(bool is_under_way);
void pm_session_note_spawn(int pid);

/* Zeroed memory that a child does not inherit, or NULL. */
void *pm_session_map(size_t size);

/* Waits while the ring is full. If pmprof has gone, the trace ends instead. */
void pm_send(PmSlotKind kind, uint32_t flags, const uint64_t words[PM_RING_WORDS]);
void pm_send_data(const void *data, size_t size);

#define PM_WORDS(...) ((const uint64_t[PM_RING_WORDS]){__VA_ARGS__})

static inline uint64_t pm_mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 29;
}
