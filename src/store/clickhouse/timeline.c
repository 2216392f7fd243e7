#include "store/clickhouse/read.h"
#include "store/clickhouse/session.h"
#include "store/clickhouse/sql.h"

static const char set_cpu_sql[] = {
#include "share/clickhouse/set_cpu.sql.inc"
};
static const char timeline_sql[] = {
#include "share/clickhouse/timeline.sql.inc"
};

static gboolean ask(PmChSession *session, GString *sql, const PmSelector *selector,
                    PmTimeRange range, PmChTaker take, void *data, GError **error)
{
    pm_ch_fill(sql, "set_cpu", "\n%s", set_cpu_sql);
    pm_ch_fill(sql, "once", PM_CH_ONCE);
    pm_ch_fill_selection(sql, range, selector->labels, selector->experiments);
    return pm_ch_session_ask(session, sql->str, take, data, error);
}

static void take_extent(const PmChRow *row, void *extent)
{
    enum { CAPTURES, FIRST, LAST };
    gint64 captures = pm_ch_integer(row, CAPTURES);
    *(PmCaptureExtent *)extent =
        (PmCaptureExtent){pm_ch_integer(row, FIRST), pm_ch_integer(row, LAST), captures,
                          pm_ch_real(row, 0) / (double)MAX(captures, 1)};
}

typedef struct {
    PmCpuTimeline *timeline;
    PmGrouping grouping;
    PmPool *pool;
    GArray *readings;
} Steps;

static void take_step(const PmChRow *row, void *data)
{
    enum { HAS_COUNT, STEP, CAPTURES };
    const Steps *steps = data;
    PmCpuTimeline *timeline = steps->timeline;
    gint64 step = pm_ch_integer(row, STEP) - timeline->start_us / timeline->step_us;
    if (step < 0 || step >= timeline->steps)
        return;
    if (pm_ch_integer(row, HAS_COUNT)) {
        timeline->captures[step] = pm_ch_integer(row, CAPTURES);
        return;
    }
    PmCpuReading reading = {pm_group_name(steps->grouping, pm_ch_text(row, 0), steps->pool),
                            (guint)step, pm_ch_real(row, 0), pm_ch_real(row, 1)};
    g_array_append_val(steps->readings, reading);
}

PmCpuTimeline *pm_ch_timeline(PmBackend *backend, const PmSelector *selector, PmGrouping grouping,
                              guint most_steps, GError **error)
{
    g_auto(PmChSession) session = pm_ch_session_open(backend, PM_CH_READ_LIMIT);
    g_autoptr(GString) sql = g_string_new(
        "SELECT [toInt64(count()), min(time_us), max(time_us)], [sum(span)], " PM_CH_NO_TEXTS
        " FROM ({set_cpu})");
    PmCaptureExtent extent = {0};
    if (!ask(&session, sql, selector, pm_closed_range(&selector->range, NULL), take_extent, &extent,
             error))
        return NULL;
    g_autoptr(PmCpuTimeline) timeline = pm_cpu_timeline_create(&extent, most_steps);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(PmCpuReading));
    pm_ch_fill(g_string_assign(sql, timeline_sql), "step_us", "%ld", timeline->step_us);
    pm_ch_fill(sql, "name", "%s",
               grouping == PM_GROUP_EXPERIMENT ? "concat(tags, '')" : "concat(group_label, '')");
    pm_ch_fill_group_label(sql, grouping);
    if (timeline->steps > 0 &&
        !ask(&session, sql, selector, (PmTimeRange){extent.first_us, extent.last_us + 1}, take_step,
             &(Steps){timeline, grouping, pool, readings}, error))
        return NULL;
    pm_cpu_timeline_fill(timeline, readings);
    return g_steal_pointer(&timeline);
}
