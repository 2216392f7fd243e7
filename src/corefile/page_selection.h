/* Decides which pages of a live process go into its core, and how each is read. */
#pragma once

#include "base/ranges.h"
#include "proc/smaps.h"

/* Pages of one mapping. */
typedef struct {
    PmRange range;
    const PmMapping *mapping;
    int fd;                /* the mapping's file, if they can be read from that; else -1 */
    gboolean is_exclusive; /* none is shared with a fork */
    guint64 offset;        /* in the core; pm_core_layout sets it */
} PmCoreRun;

typedef struct {
    PmSmaps smaps;
    GArray *runs;       /* PmCoreRun, sorted */
    guint64 bytes;      /* in the runs */
    guint64 unexamined; /* shared memory that the process has not touched, and that may have data */
} PmPageSelection;

void pm_page_selection_deinit(PmPageSelection *selection);

/* It keeps what makes the next selection of the process quicker. */
typedef struct PmPageSelector PmPageSelector;

/* The process must outlive the surveyor, and the surveyor the use of a run's descriptor. */
PmPageSelector *pm_page_selector_open(const PmProcess *process, GError **error);
void pm_page_selector_close(PmPageSelector *selector);

/* Replaces `selection`, which may be zeroed. It fails with PM_ERROR_LIMIT at the deadline. */
gboolean pm_page_selector_run(PmPageSelector *selector, gint64 deadline, PmPageSelection *selection,
                              GError **error);
