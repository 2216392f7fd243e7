/* Finds the captures that a selector means, through the index that gives the fewest others. */
#pragma once

#include "profile/selector.h"
#include "store/sqlite/loader.h"

/* `process` and `capture` are row IDs. */
typedef struct {
    gint64 process, time_us, capture;
} PmSelected;

/* What a capture must have in the selector's experiments. */
typedef enum {
    PM_HAVING_THREADS, /* samples or usage */
    PM_HAVING_WAITS,   /* the same, and it was looked at for waits */
    PM_HAVING_DUMP,
    PM_HAVING_FIGURES, /* samples or a dump, if it names any; and heap figures in any case */
} PmHaving;

typedef struct {
    GArray *captures;  /* PmSelected, by process and then by time */
    GArray *processes; /* PmServiceMember, in the same order */
} PmSelection;

/* Within a transaction. `range` is closed, and the loader has the selector's experiments. */
PmSelection pm_selection_find(PmStore *store, PmLoader *loader, const PmSelector *selector,
                              PmTimeRange range, PmHaving having);

void pm_selection_deinit(PmSelection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmSelection, pm_selection_deinit)

/* The index after the last capture of the process whose capture is at `first`. */
guint pm_selection_process_end(const GArray *captures, guint first);
