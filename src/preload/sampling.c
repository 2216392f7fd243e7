#include "preload/sampling.h"

#include <sys/auxv.h>

uint8_t *pm_shadow_add_leaf(uint8_t **leaf)
{
    /* Of two threads that come at once, one leaves its pages untouched. */
    uint8_t *made = pm_session_map((1 << PM_SHADOW_LEAF_BITS) / 8 + sizeof(size_t)), *other = NULL;
    return !made || pm_swap_if(leaf, &other, made) ? made : other;
}

/* Of a number from 1 to 2^63, to eight digits. The program may not have loaded libm. */
static double logarithm(uint64_t number)
{
    const double ln2 = 0.6931471805599453;
    int exponent = 63 - __builtin_clzll(number);
    double mantissa = (double)number / (double)(UINT64_C(1) << exponent);
    double ratio = (mantissa - 1) / (mantissa + 1), sum = 0;
    for (int power = 15; power > 0; power -= 2)
        sum = sum * ratio * ratio + 1.0 / power;
    return exponent * ln2 + 2 * ratio * sum;
}

/* The gaps of a Poisson process, so that a block's chance depends on its size alone. */
static int64_t draw_gap(void)
{
    const uint64_t range = UINT64_C(1) << 52;
    pm_thread.random += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t uniform = pm_mix(pm_mix(pm_mix(pm_thread.random))) % range + 1;
    return (int64_t)((logarithm(range) - logarithm(uniform)) * (double)pm_sample_bytes) + 1;
}

static void seed(void)
{
    __builtin_memcpy(&pm_thread.random, (const char *)getauxval(AT_RANDOM) + 4, 8);
    pm_thread.random = pm_mix(pm_thread.random + pm_thread.tid) | 1;
    pm_thread.until_sample += draw_gap();
}

uint8_t pm_sample(const void *block, size_t size, PmCallSite site, uint8_t *count)
{
    if (pm_thread.random == 0)
        seed();
    uint8_t calls = *count;
    bool is_certain = calls < PM_CERTAIN_CALLS, is_drawn = pm_thread.until_sample <= 0;
    if (is_certain)
        *count = calls + 1;
    if (is_drawn)
        pm_thread.until_sample = draw_gap();
    if (!is_certain && !is_drawn)
        return 0;
    pm_send(PM_SLOT_ALLOCATE,
            is_certain ? (uint32_t)(count - pm_process->caller_counts) : PM_RING_CALLERS,
            PM_WORDS(~(uintptr_t)block, size, pm_stack_send(site),
                     pm_ring_live_bytes(pm_thread.totals), pm_thread.totals->peak));
    return PM_SHADOW_SENT;
}

void pm_sample_release(const void *block)
{
    pm_send(PM_SLOT_RELEASE, 0,
            PM_WORDS(~(uintptr_t)block, 0, 0, pm_ring_live_bytes(pm_thread.totals),
                     pm_thread.totals->peak));
}
