/* A process's memory and registers as they were at one instant: a copy, or a core file. */
#pragma once

#include "arch/arch.h"
#include "base/ranges.h"
#include "proc/maps.h"
#include "proc/stat.h"

#include <string.h>

typedef struct {
    PmRange range;
    guint8 *bytes;
} PmArea;

/* The clear function for an array of PmArea whose bytes are mappings of their own, or NULL. */
void pm_area_unmap(void *data);

/* The size of NT_PRFPREG, on the processor where it is largest. */
enum { PM_VECTOR_WORDS = 66 };

typedef struct {
    int tid;
    char name[sizeof((PmStat){0}.name)];
    PmRegisters registers;
    guint64 thread_pointer; /* 0 if it is not known */
    gboolean in_syscall;
    guint64 vectors[PM_VECTOR_WORDS];
} PmFrozenThread;

typedef struct {
    PmMemory memory;      /* reads the areas, and `rest` where there is none */
    const PmMemory *rest; /* for what does not change, such as code; may be NULL */
    PmMaps *maps;         /* owned */
    GArray *areas;        /* PmArea, sorted; set a clear function if they own their bytes */
    GArray *used;         /* PmRange, sorted, each within an area. All else in the areas is zero */
    GArray *threads;      /* PmFrozenThread */
    gint64 pause;         /* for which the process was stopped; 0 for a core file */
    GBytes *kernel_pointers; /* owned: see kernel_pointers.h; NULL if they are not known */
    GHashTable *uncopied;    /* the bytes in use of shared memory that was left out, by its start */
    gboolean lacks_data;     /* memory that may hold pointers is not in the areas */
    guint unread_registers;  /* see pm_threads_unread_registers */
} PmMemorySnapshot;

/* How many registers that calls preserve are not known, since their threads were left asleep. */
guint pm_threads_unread_registers(const GArray *threads);

/* An empty one, with no maps. */
PmMemorySnapshot *pm_memory_snapshot_create(const PmMemory *rest);
void pm_memory_snapshot_destroy(PmMemorySnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmMemorySnapshot, pm_memory_snapshot_destroy)

/* The bytes from `address` on, if one area has `size` of them; else NULL. */
const guint8 *pm_memory_snapshot_at(const PmMemorySnapshot *snapshot, guint64 address,
                                    guint64 size);

/*
 * Cuts the next used part off the front of `*range`, and returns its bytes with its addresses in
 * `*part`. NULL when none is left.
 */
const guint8 *pm_memory_snapshot_next_used(const PmMemorySnapshot *snapshot, PmRange *range,
                                           PmRange *part);

/* Bytes at any alignment, as a word. */
static inline guint64 pm_word_at(const guint8 *bytes)
{
    guint64 word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Whether the program can have stored pointers there: it is writable, or was while loading. */
gboolean pm_mapping_is_data(const PmMaps *maps, const PmMapping *mapping);

/* Whether it is writable shared memory, as opposed to a file on a disk, a device or a ring. */
gboolean pm_mapping_is_shared_memory(const PmMapping *mapping);

static inline gboolean pm_mapping_may_hold_pointers(const PmMaps *maps, const PmMapping *mapping)
{
    return pm_mapping_is_data(maps, mapping) || pm_mapping_is_shared_memory(mapping);
}
