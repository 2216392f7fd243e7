/* A ledger: the live bytes of one process by allocation stack, from dump to dump. */
#pragma once

#include "profile/profile.h"
#include "profile/series.h"

/* Past this many dumps, about half are let go: the first, the last and the largest stay. */
enum { PM_MAX_MOMENTS = 256 };

typedef struct {
    double objects, bytes;
} PmHolding;

typedef enum {
    PM_FATE_GROWING,
    PM_FATE_HELD,      /* live in the last dump */
    PM_FATE_TEMPORARY, /* all freed by then */
    PM_FATE_COUNT,
} PmFate;

typedef struct {
    const PmStack *stack;
    double allocated;  /* bytes in all, freed or not; 0 if not known */
    double peak;       /* bytes */
    GArray *sightings; /* private: see pm_account_levels */
    /* These are set by pm_ledger_finish. */
    PmHolding last;
    PmFate fate;
    double per_hour; /* bytes; NaN unless it is growing */
} PmAccount;

typedef struct {
    GArray *moments;     /* PmPoint: the time and all live bytes of each dump that is kept */
    GPtrArray *accounts; /* PmAccount */
    GHashTable *by_stack;
    guint dumps; /* also those that were let go */
    gint64 sample_bytes;
    gboolean has_exit; /* the last dump was written as the process exited */
    gint64 min_age;
    int pid;
    char *program;
} PmLedger;

PmLedger *pm_ledger_create(void);
void pm_ledger_destroy(PmLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmLedger, pm_ledger_destroy)

/* Begins the next dump, which pm_ledger_add then fills. A stack may be added more than once. */
void pm_ledger_begin(PmLedger *ledger, gint64 time_us, gint64 sample_bytes, gboolean is_at_exit);
void pm_ledger_add(PmLedger *ledger, const PmStack *stack, PmHolding level, double allocated);

/*
 * Settles the fates, and orders the accounts by fate and then by size. There must be a dump.
 * With a `min_age`, a stack's level at each moment becomes the lowest that it has been for that
 * long, and stacks that are left with nothing are dropped.
 */
void pm_ledger_finish(PmLedger *ledger, gint64 min_age);

/* Fills in the account's level at each of the ledger's moments. */
void pm_account_levels(const PmAccount *account, PmHolding levels[PM_MAX_MOMENTS]);

/* The moment with the most live bytes. */
guint pm_ledger_peak(const PmLedger *ledger);

/* From the first dump to the last. */
gint64 pm_ledger_span(const PmLedger *ledger);

/* The dump of one moment, as a capture of `origin`. `experiments` is a set from a pool. */
PmCapture *pm_ledger_capture(const PmLedger *ledger, guint moment, PmOrigin *origin,
                             const char *experiments);

const char *pm_fate_name(PmFate fate);
