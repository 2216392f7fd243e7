/* CPU over time, from the index of captures alone. */
#include "store/backend.h"
#include "store/sqlite/db.h"
#include "store/sqlite/loader.h"
#include "store/sqlite/query.h"

#define LABEL(key)                                                                                 \
    "(SELECT own.value FROM captures c, processes p, json_each(p.labels) own"                      \
    " WHERE c.id = u.capture AND p.id = c.process AND own.key = " key ")"

/* The parameters are the two times, the label to group by, the service, and the other labels. */
static const char select_rows[] =
    "SELECT time_us, capture, experiment_set, cpu_seconds, span_seconds,"
    " CASE WHEN ?3 IS NULL THEN NULL WHEN ?3 = 'service' THEN service WHEN ?3 = 'host' THEN host"
    "      ELSE " LABEL(
        "?3") " END"
              " FROM capture_sets u WHERE time_us >= ?1 AND time_us < ?2 AND cpu_seconds NOTNULL"
              " AND (?4 IS NULL OR service = ?4)"
              " AND (?5 = '{}' OR NOT EXISTS (SELECT 1 FROM json_each(?5) wanted WHERE "
              "wanted.value IS NOT " LABEL("wanted.key") "))"
                                                         " ORDER BY time_us, capture";

enum { TIME, CAPTURE, SET, CPU, SPAN, GROUP };

typedef struct {
    PmStore *store;
    PmLoader *loader;
    const PmSelector *selector;
    PmGrouping grouping;
    PmPool *pool;
    sqlite3_stmt *rows;
    gint64 capture;
    gboolean is_new_capture;
} Scan;

static void begin_scan(Scan *scan)
{
    PmTimeRange range = pm_closed_range(&scan->selector->range, NULL);
    g_autoptr(json_t) others = json_copy(scan->selector->labels);
    json_object_del(others, "service");
    g_autoptr(GString) text = pm_json_compact(others);
    scan->rows = pm_db_query(scan->store, select_rows, "iittt", range.since_us, range.until_us,
                             pm_grouping_is_label(scan->grouping) ? scan->grouping : NULL,
                             pm_json_text(scan->selector->labels, "service"), text->str);
    scan->capture = 0;
}

/* The next row's set, or NULL. */
static const char *next_row(Scan *scan)
{
    while (pm_db_next(scan->store, scan->rows)) {
        const char *set = pm_loader_wanted_set(scan->loader, sqlite3_column_int64(scan->rows, SET));
        if (!set)
            continue;
        scan->is_new_capture = sqlite3_column_int64(scan->rows, CAPTURE) != scan->capture;
        scan->capture = sqlite3_column_int64(scan->rows, CAPTURE);
        return set;
    }
    return NULL;
}

static PmCaptureExtent find_extent(Scan *scan)
{
    PmCaptureExtent extent = {0};
    for (begin_scan(scan); next_row(scan);) {
        extent.last_us = MAX(sqlite3_column_int64(scan->rows, TIME), 0);
        extent.first_us = extent.captures == 0 ? extent.last_us : extent.first_us;
        extent.captures += scan->is_new_capture;
        extent.mean_span += scan->is_new_capture ? sqlite3_column_double(scan->rows, SPAN) : 0;
    }
    extent.mean_span /= (double)MAX(extent.captures, 1);
    return extent;
}

static void add_rows(Scan *scan, PmCpuTimeline *timeline)
{
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(PmCpuReading));
    g_autoptr(GHashTable) latest =
        g_hash_table_new(NULL, NULL); /* each name's, as an index plus one */
    begin_scan(scan);
    for (const char *set; (set = next_row(scan));) {
        gint64 since_start = sqlite3_column_int64(scan->rows, TIME) - timeline->start_us;
        PmCpuReading empty = {
            pm_group_name(scan->grouping,
                          scan->grouping == PM_GROUP_EXPERIMENT ? set
                                                                : pm_db_text(scan->rows, GROUP),
                          scan->pool),
            (guint)CLAMP(since_start / timeline->step_us, 0, timeline->steps - 1)};
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(latest, empty.name));
        if (place == 0 || g_array_index(readings, PmCpuReading, place - 1).step != empty.step) {
            place = g_array_append_val(readings, empty)->len;
            g_hash_table_insert(latest, (void *)empty.name, GUINT_TO_POINTER(place));
        }
        PmCpuReading *reading = &g_array_index(readings, PmCpuReading, place - 1);
        double cpu = sqlite3_column_double(scan->rows, CPU),
               span = sqlite3_column_double(scan->rows, SPAN);
        double within = (double)(since_start % timeline->step_us) / G_USEC_PER_SEC;
        reading->seconds += cpu;
        reading->earlier_seconds += span > within ? cpu * (1 - within / span) : 0;
        timeline->captures[empty.step] += scan->is_new_capture;
    }
    pm_cpu_timeline_fill(timeline, readings);
}

PmCpuTimeline *pm_store_timeline(PmStore *store, const PmSelector *selector, PmGrouping grouping,
                                 guint most_steps, GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, selector->experiments, PM_TYPE_CPU);
    Scan scan = {store, loader, selector, PM_GROUP_NONE, pool};
    pm_db_begin(store, FALSE);
    PmCaptureExtent extent = find_extent(&scan);
    g_autoptr(PmCpuTimeline) timeline = pm_cpu_timeline_create(&extent, most_steps);
    scan.grouping = grouping;
    if (timeline->steps > 0)
        add_rows(&scan, timeline);
    return pm_db_end(store, error) ? g_steal_pointer(&timeline) : NULL;
}
