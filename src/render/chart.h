/* Named series of bytes or cores over time, for a terminal or a browser. Any text may be a
 * target's. */
#pragma once

#include "base/json.h"
#include "profile/series.h"

typedef struct {
    char *name;
    char *remark;        /* in the legend, or after the sparkline; may be NULL */
    gboolean is_flagged; /* the remark is a warning */
    GArray *points;      /* PmPoint, in time's order; a page holds every one */
} PmSeries;

typedef struct {
    char *title, *subtitle;
    gboolean is_stacked; /* the first at the bottom; a missing point adds nothing */
    GPtrArray *series;   /* PmSeries; past seven, a page's colours repeat in paler shades */
    gint64 step_us;      /* if set, the values are cores, each over a step around its time */
} PmChart;

/* The texts are copied. `subtitle` may be NULL. */
PmChart *pm_chart_create(const char *title, const char *subtitle, gboolean is_stacked);
void pm_chart_destroy(PmChart *chart);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmChart, pm_chart_destroy)

/* Takes a reference to `points`. The chart owns the result, and frees a remark that is set. */
PmSeries *pm_chart_add(PmChart *chart, const char *name, GArray *points);

/* Flags the series, with its rate as the remark, if the growth is steady. */
void pm_series_note_growth(PmSeries *series, const PmGrowth *growth);

/*
 * Exactly `width` characters, from the lowest value to the highest. Each is the mean of its stretch
 * from `first_us` to `last_us`; a stretch between two points repeats the one before.
 */
void pm_sparkline_append(GString *out, const GArray *points, gint64 first_us, gint64 last_us,
                         guint width);

/* The titles, then a line for each series: a sparkline, its first and last value, name, remark. */
void pm_chart_write_text(GString *out, const PmChart *chart);

typedef struct {
    const char *title;
    const char *summary, *notes; /* lines under the title, and at the foot; either may be NULL */
    PmChart *const *charts;
    guint count;
} PmChartPage;

/* What renderCharts takes: ChartsData in share/web/types.d.ts. */
json_t *pm_charts_to_json(const PmChartPage *page);

void pm_charts_write_html(GString *out, const PmChartPage *page);
