/* Where a collector keeps its data: SQLite or ClickHouse. Both give the same answers. */
#pragma once

#include "profile/cpu_timeline.h"
#include "profile/memory_history.h"
#include "profile/selector.h"

/* One upload. */
typedef struct {
    const GPtrArray *captures; /* PmCapture, from one pool, which other uploads need not share */
    guint added;               /* set to how many of them were new */
    GError *failure; /* set unless all are stored. Some may be, and all can be given again */
} PmIntake;

/* The time that both ranges hold, with no bound left open. `within` may be NULL. */
static inline PmTimeRange pm_closed_range(const PmTimeRange *range, const PmTimeRange *within)
{
    PmTimeRange both = {0, G_MAXINT64};
    pm_time_range_narrow(&both, range);
    pm_time_range_narrow(&both, within ?: range);
    return both;
}

/* What `source` selects within the range. */
static inline PmSelector *pm_selector_within(const char *source, const PmTimeRange *range,
                                             GError **error)
{
    PmSelector *selector = pm_selector_parse(source, error);
    if (selector)
        pm_time_range_narrow(&selector->range, range);
    return selector;
}

/* The most values of one label that are listed. */
enum { PM_MAX_LISTED_VALUES = 200 };

/* `add` and `prune` are for one thread at a time. Any thread may call the others meanwhile. */
typedef struct PmBackend PmBackend;
struct PmBackend {
    char *place; /* for messages */
    /* Takes a list of PmIntake. */
    void (*add)(PmBackend *backend, const GPtrArray *intakes);
    /* Drops captures older than `retention`. It may let them stay a little longer. */
    gboolean (*prune)(PmBackend *backend, gint64 retention, gint64 now_us, GError **error);
    /* Whether it can be reached now. It is quick. */
    gboolean (*check)(PmBackend *backend, GError **error);
    /* As in query.h. */
    PmProfile *(*profile)(PmBackend *backend, const PmSelector *selector, const PmQuery *query,
                          PmPool *pool, GError **error);
    PmHistory *(*history)(PmBackend *backend, const PmSelector *selector, guint top, PmPool *pool,
                          GError **error);
    PmCpuTimeline *(*timeline)(PmBackend *backend, const PmSelector *selector, PmGrouping grouping,
                               guint most_steps, GError **error);
    GArray *(*experiments)(PmBackend *backend, const PmTimeRange *range, PmPool *pool,
                           GError **error);
    /*
     * The labels, but for `pid`, of the processes that have a capture in the range: an object that
     * has for each key its first values in the order of their bytes.
     */
    json_t *(*labels)(PmBackend *backend, const PmTimeRange *range, GError **error);
    void (*close)(PmBackend *backend);
    gint64 least_gap; /* from the start of one `add` to the next, so that uploads gather */
    gboolean has_more_to_prune; /* set by a `prune` that stopped early to let uploads in */
};

static inline void pm_backend_close(PmBackend *backend)
{
    backend->close(backend);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmBackend, pm_backend_close)

PmBackend *pm_backend_open_sqlite(const char *path, GError **error);
