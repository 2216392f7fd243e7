/*
 * Counts every block, and sends only some.
 *
 * `free` is not told a size, so a shadow has a byte for each 8 of the heap. At a block's start it
 * holds the size plus one, or PM_SHADOW_LARGE with the size in the next 8 bytes; and
 * PM_SHADOW_SENT.
 */
#pragma once

#include "preload/session.h"
#include "preload/stacks.h"

enum { PM_SHADOW_LARGE = 0x7f, PM_SHADOW_SENT = 0x80, PM_SHADOW_LEAF_BITS = 27 };

/* Points to the C library's flag, or to false. */
extern __attribute__((visibility("hidden"))) const char *pm_is_single_threaded;

typedef struct {
    size_t size;
    uint8_t mark; /* 0 for a block that this process did not get from a wrapper */
} PmShadow;

/* NULL if there is no memory. */
uint8_t *pm_shadow_add_leaf(uint8_t **leaf);

/* For a block whose turn may have come. Returns PM_SHADOW_SENT if it has sent it. */
uint8_t pm_sample(const void *block, size_t size, PmCallSite site, uint8_t *count, uint64_t live);

static inline uint8_t **pm_shadow_leaf(const void *block)
{
    return &pm_process->shadow[((uintptr_t)block >> PM_SHADOW_LEAF_BITS) % PM_SHADOW_LEAVES];
}

static inline uint8_t *pm_shadow_byte(uint8_t *leaf, const void *block)
{
    return leaf + (uintptr_t)block % (1 << PM_SHADOW_LEAF_BITS) / 8;
}

static inline void pm_shadow_put(uint8_t *leaf, const void *block, PmShadow shadow)
{
    uint8_t *byte = pm_shadow_byte(leaf, block);
    *byte = shadow.mark;
    if ((shadow.mark & PM_SHADOW_LARGE) == PM_SHADOW_LARGE)
        __builtin_memcpy(byte + 1, &shadow.size, sizeof shadow.size);
}

static inline PmShadow pm_shadow_take(const void *block)
{
    uint8_t *leaf = *pm_shadow_leaf(block);
    if (!leaf)
        return (PmShadow){0};
    uint8_t *byte = pm_shadow_byte(leaf, block);
    PmShadow shadow = {(size_t)(*byte & PM_SHADOW_LARGE) - 1, *byte};
    *byte = 0;
    if ((shadow.mark & PM_SHADOW_LARGE) == PM_SHADOW_LARGE) {
        __builtin_memcpy(&shadow.size, byte + 1, sizeof shadow.size);
        __builtin_memset(byte + 1, 0, sizeof shadow.size);
    }
    return shadow;
}

static inline uint64_t pm_count(uint64_t *counter, uint64_t amount, bool is_own)
{
    return is_own ? *counter += amount : __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED);
}

static inline bool pm_has_own_tally(void)
{
    return pm_thread.tally != pm_thread.totals->tallies;
}

static inline void pm_sampling_allocate(const void *block, size_t size, PmCallSite site)
{
    uint8_t *leaf = *pm_shadow_leaf(block);
    if (!PM_LIKELY(leaf) && !(leaf = pm_shadow_add_leaf(pm_shadow_leaf(block))))
        return;
    PmRingProcess *totals = pm_thread.totals;
    pm_count(&pm_thread.tally->calls, 1, pm_has_own_tally());
    pm_count(&pm_thread.tally->bytes, size, pm_has_own_tally());
    uint64_t live = pm_count(&totals->live, size, *pm_is_single_threaded);
    uint64_t peak = __atomic_load_n(&totals->peak, __ATOMIC_RELAXED);
    if (live > peak && *pm_is_single_threaded)
        totals->peak = live;
    else
        while (live > peak && !pm_swap_if(&totals->peak, &peak, live))
            continue;
    uint8_t mark = size < PM_SHADOW_LARGE - 1 ? (uint8_t)(size + 1) : PM_SHADOW_LARGE;
    uint8_t *count =
        &pm_process->caller_counts[pm_mix(site.record->return_address) >> (64 - PM_CALLER_BITS)];
    pm_thread.until_sample -= (int64_t)size;
    if (!PM_LIKELY(pm_thread.until_sample > 0 && *count == PM_CERTAIN_CALLS))
        mark |= pm_sample(block, size, site, count, live);
    pm_shadow_put(leaf, block, (PmShadow){size, mark});
}

static inline void pm_sampling_release(const void *block, PmShadow shadow)
{
    if (shadow.mark == 0)
        return;
    PmRingProcess *totals = pm_thread.totals;
    pm_count(&pm_thread.tally->frees, 1, pm_has_own_tally());
    uint64_t live = pm_count(&totals->live, -shadow.size, *pm_is_single_threaded);
    if (!PM_LIKELY(shadow.mark < PM_SHADOW_SENT))
        pm_send(PM_SLOT_RELEASE, 0, PM_WORDS(~(uintptr_t)block, 0, 0, live, totals->peak));
}
