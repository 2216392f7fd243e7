/*
 * A process's live bytes and their exact peak, without a shared write for each call.
 *
 * A thread keeps what it frees as credit, and allocates from that. While the live bytes and all
 * credits together are within the peak, no such call can make a new one. Above it, each call goes
 * to the shared count, and looks for a new peak.
 */
#pragma once

#include "preload/session.h"

enum { PM_MOST_CREDIT = 64 << 10 };

/* Points to the C library's flag, or to false. */
extern __attribute__((visibility("hidden"))) const char *pm_is_single_threaded;

void pm_live_bytes_reserve(uint64_t size);
void pm_live_bytes_give_back(uint64_t size);

static inline bool pm_has_own_tally(void)
{
    return pm_thread.tally != pm_thread.totals->tallies;
}

static inline bool pm_may_use_credit(void)
{
    return pm_load(&pm_thread.totals->reserved) <= pm_load(&pm_thread.totals->peak);
}

static inline void pm_live_bytes_add(uint64_t size)
{
    PmTally *tally = pm_thread.tally;
    if (PM_LIKELY(tally->credit >= size && pm_may_use_credit()))
        pm_store(&tally->credit, tally->credit - size);
    else
        pm_live_bytes_reserve(size);
}

static inline void pm_live_bytes_remove(uint64_t size)
{
    PmTally *tally = pm_thread.tally;
    if (PM_LIKELY(tally->credit + size <= PM_MOST_CREDIT && pm_has_own_tally() &&
                  pm_may_use_credit()))
        pm_store(&tally->credit, tally->credit + size);
    else
        pm_live_bytes_give_back(size);
}
