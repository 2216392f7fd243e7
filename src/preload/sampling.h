/*
 * Counts every block, and sends only some.
 *
 * `free` is not told a size, so a shadow has a byte for each 8 of the heap. At a block's start it
 * holds the size plus one, or PM_SHADOW_LARGE with the size in the next 8 bytes; and
 * PM_SHADOW_SENT.
 */
#pragma once

#include "preload/live_bytes.h"
#include "preload/stacks.h"

enum { PM_SHADOW_LARGE = 0x7f, PM_SHADOW_SENT = 0x80, PM_SHADOW_LEAF_BITS = 27 };

typedef struct {
    size_t size;
    uint8_t mark; /* 0 for a block that this process did not get from a wrapper */
} PmShadow;

/* NULL if there is no memory. */
uint8_t *pm_shadow_add_leaf(uint8_t **leaf);

/* For a block whose turn may have come. Returns PM_SHADOW_SENT if it has sent it. */
uint8_t pm_sample(const void *block, size_t size, PmCallSite site, uint8_t *count);

void pm_sample_release(const void *block);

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

static inline void pm_count(uint64_t *counter, uint64_t amount)
{
    if (PM_LIKELY(pm_has_own_tally()))
        *counter += amount;
    else
        __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

__attribute__((always_inline)) static inline void pm_sampling_allocate(const void *block,
                                                                       size_t size, PmCallSite site)
{
    uint8_t *leaf = *pm_shadow_leaf(block);
    if (!PM_LIKELY(leaf) && !(leaf = pm_shadow_add_leaf(pm_shadow_leaf(block))))
        return;
    pm_count(&pm_thread.tally->calls, 1);
    pm_count(&pm_thread.tally->bytes, size);
    pm_live_bytes_add(size);
    uint8_t mark = size < PM_SHADOW_LARGE - 1 ? (uint8_t)(size + 1) : PM_SHADOW_LARGE;
    uint8_t *count =
        &pm_process->caller_counts[pm_mix(site.record->return_address) >> (64 - PM_CALLER_BITS)];
    pm_thread.until_sample -= (int64_t)size;
    if (!PM_LIKELY(pm_thread.until_sample > 0 && *count == PM_CERTAIN_CALLS))
        mark |= pm_sample(block, size, site, count);
    pm_shadow_put(leaf, block, (PmShadow){size, mark});
}

static inline void pm_sampling_release(const void *block, PmShadow shadow)
{
    if (shadow.mark == 0)
        return;
    pm_count(&pm_thread.tally->frees, 1);
    pm_live_bytes_remove(shadow.size);
    if (!PM_LIKELY(shadow.mark < PM_SHADOW_SENT))
        pm_sample_release(block);
}
