/* A credit grows before the shared count does, and shrinks after it, so no sum is ever too high. */
#include "preload/live_bytes.h"

const char *pm_is_single_threaded = "";

static uint64_t change_reserved(uint64_t amount)
{
    uint64_t *reserved = &pm_thread.totals->reserved;
    return *pm_is_single_threaded ? *reserved += amount
                                  : __atomic_add_fetch(reserved, amount, __ATOMIC_ACQ_REL);
}

static uint64_t settle(uint64_t change, uint64_t credit)
{
    PmTally *tally = pm_thread.tally;
    uint64_t before = tally->credit;
    if (credit > before)
        pm_store(&tally->credit, credit);
    uint64_t reserved = change_reserved(change + credit - before);
    if (credit < before)
        pm_store(&tally->credit, credit);
    return reserved;
}

void pm_live_bytes_reserve(uint64_t size)
{
    PmRingProcess *totals = pm_thread.totals;
    uint64_t peak = pm_load(&totals->peak), reserved = pm_load(&totals->reserved) + size;
    uint64_t spare = reserved < peak && pm_has_own_tally() ? (peak - reserved) / 4 : 0;
    reserved = settle(size, spare < PM_MOST_CREDIT / 2 ? spare : PM_MOST_CREDIT / 2);
    if (reserved <= peak)
        return;
    uint64_t live = pm_ring_live_bytes(totals);
    if (live > peak && *pm_is_single_threaded)
        totals->peak = live;
    else
        while (live > peak && !pm_swap_if(&totals->peak, &peak, live))
            continue;
}

void pm_live_bytes_give_back(uint64_t size)
{
    settle(-size, pm_may_use_credit() ? pm_thread.tally->credit / 2 : 0);
}
