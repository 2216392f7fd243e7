/* Pairs the allocations of one process with their frees. No order of events can mislead it far. */
#pragma once

#include "heap/trace/events.h"

typedef struct {
    gint64 min_age;      /* a block that is freed younger is only counted */
    gint64 sample_bytes; /* 0 if every allocation comes */
    gint64 gap;          /* between the first moments; 0 for the usual one */
    /* Each allocation that is not culled. It may be NULL. */
    void (*take_lifetime)(void *data, const PmTrace *trace, const PmLifetime *lifetime);
    void *data;
} PmPairingSettings;

typedef struct PmPairing PmPairing;

/* `settings` and `pool` must outlive it. */
PmPairing *pm_pairing_create(const PmPairingSettings *settings, const PmTraceEvent *begin,
                             PmPool *pool);

/* Any but the first and the last. */
void pm_pairing_take(PmPairing *pairing, const PmTraceEvent *event);

const PmStack *pm_pairing_find_block(PmPairing *pairing, guint64 address, gint64 born_before);

/* Destroys the pairing. The result is the caller's. */
PmTrace *pm_pairing_finish(PmPairing *pairing, const PmTraceEvent *end);
