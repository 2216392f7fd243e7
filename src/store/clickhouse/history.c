/* Growth is judged on every reading, so all come to the collector, some processes at a time. */
#include "base/error.h"
#include "store/clickhouse/read.h"
#include "store/clickhouse/session.h"
#include "store/clickhouse/sql.h"

enum { PAGE_READINGS = 250000, MAX_READINGS = 40 * PAGE_READINGS };
enum { ID, PID, READINGS };
enum { PROGRAM, ALLOCATOR, LABELS };

static const char readings_sql[] = {
#include "share/clickhouse/readings.sql.inc"
};
static const char tracks_sql[] = {
#include "share/clickhouse/tracks.sql.inc"
};

typedef struct {
    PmHistory *history;
    PmPool *pool;
} Builder;

static void take_track(const PmChRow *row, void *data)
{
    const Builder *builder = data;
    g_autoptr(json_t) labels = json_object();
    for (guint i = LABELS; i < row->texts->len; i++) {
        g_auto(GStrv) parts = g_strsplit(pm_ch_text(row, i), "=", 2);
        if (parts[0] && parts[1])
            json_object_set_new(labels, parts[0], json_string(parts[1]));
    }
    g_autoptr(PmOrigin) origin = pm_origin_create(
        pm_ch_integer(row, ID), (int)pm_ch_integer(row, PID), pm_ch_text(row, PROGRAM), labels);
    g_autoptr(PmCapture) capture = pm_capture_create(origin);
    if (*pm_ch_text(row, ALLOCATOR))
        capture->heap.allocator = pm_pool_text(builder->pool, pm_ch_text(row, ALLOCATOR));
    for (gsize at = READINGS; at < row->integers->len;) {
        gint64 head = pm_ch_integer(row, at++);
        gsize figures = (guint8)head;
        capture->time_us = head >> CHAR_BIT;
        for (gsize figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++)
            capture->heap.figure[figure] =
                figure < figures ? pm_ch_integer(row, at + figure) : PM_UNKNOWN;
        at += figures;
        pm_history_add(builder->history, capture);
    }
}

static GString *query_of(const char *sql, const PmSelector *selector, gint64 page, gint64 pages)
{
    GString *query = g_string_new(sql);
    pm_ch_fill(query, "readings", "\n%s", readings_sql);
    pm_ch_fill(query, "page", "%ld", page);
    pm_ch_fill(query, "pages", "%ld", pages);
    pm_ch_fill(query, "any_set", "%d", !*selector->experiments);
    pm_ch_fill_selection(query, pm_closed_range(&selector->range, NULL), selector->labels,
                         selector->experiments);
    return query;
}

PmHistory *pm_ch_history(PmBackend *backend, const PmSelector *selector, guint top, PmPool *pool,
                         GError **error)
{
    g_auto(PmChSession) session = pm_ch_session_open(backend, PM_CH_READ_LIMIT);
    gint64 readings = 0;
    g_autoptr(GString) count = query_of("SELECT [toInt64(count())], " PM_CH_NO_REALS
                                        ", " PM_CH_NO_TEXTS " FROM ({readings})",
                                        selector, 0, 1);
    if (!pm_ch_session_ask(&session, count->str, pm_ch_add_first, &readings, error))
        return NULL;
    if (readings > MAX_READINGS) {
        pm_fail(error, PM_ERROR_LIMIT,
                "%ld captures match, and memory over time takes at most %d.\n"
                "Fix: select less, with since, until or labels.",
                readings, MAX_READINGS);
        return NULL;
    }
    g_autoptr(PmHistory) history = pm_history_create(top);
    for (gint64 page = 0, pages = readings / PAGE_READINGS + 1; page < pages; page++) {
        g_autoptr(GString) query = query_of(tracks_sql, selector, page, pages);
        if (!pm_ch_session_ask(&session, query->str, take_track, &(Builder){history, pool}, error))
            return NULL;
    }
    pm_history_finish(history);
    return g_steal_pointer(&history);
}
