/* Memory over time: the heap figures of processes. The size is bounded, however many there were. */
#pragma once

#include "profile/capture.h"
#include "profile/series.h"

enum { PM_USUAL_PROCESSES = 20, PM_MAX_PROCESSES = 200 };

typedef struct {
    gint64 time_us;
    gint64 figure[PM_HEAP_FIGURE_COUNT]; /* each may be PM_UNKNOWN */
} PmReading;

typedef struct {
    PmOrigin *origin;
    const char *allocator; /* a pool's text, or NULL */
    gint64 captures;
    /*
     * PmReading, in time's order. Of more than 402, these are kept: the first, the last, and in
     * each hundredth of the time those with the least and the most resident, in use and managed.
     */
    GArray *readings;
    PmGrowth growth[PM_HEAP_FIGURE_COUNT]; /* measured on all of them */
} PmTrack;

PmTrack *pm_track_create(PmOrigin *origin);

/* The greatest pm_heap_figures_used of its readings. */
int pm_track_figures_used(const PmTrack *track);

/* A PmPoint for each reading that has the figure. */
GArray *pm_track_points(const PmTrack *track, PmHeapFigure figure);

/* The figures that are shown and judged, the most telling first. */
enum { PM_WATCHED_FIGURES = 8 };
extern const PmHeapFigure pm_watched_figures[PM_WATCHED_FIGURES];

/* The first of those that grows steadily; or else PM_HEAP_FIGURE_COUNT. */
PmHeapFigure pm_track_growing_figure(const PmTrack *track);

typedef struct {
    GPtrArray *tracks; /* PmTrack: those that grow, the fastest first; then the largest */
    /* These count those that did not make the top too. The unjudged have too few captures. */
    gint64 processes, growing, unjudged;
    guint top;
    PmTrack *open; /* the one that is being added to */
} PmHistory;

PmHistory *pm_history_create(guint top);
void pm_history_destroy(PmHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmHistory, pm_history_destroy)

/* Captures must come process by process, and each one's in time's order. Then finish it. */
void pm_history_add(PmHistory *history, const PmCapture *capture);
void pm_history_finish(PmHistory *history);
