/* A parcel's captures lie behind the destination's `sent`, and have the state 3 in set_aside. */
#include "store/sqlite/parcels.h"

#include "base/json.h"
#include "store/sqlite/db.h"
#include "store/sqlite/spool.h"
#include "store/sqlite/spool_rows.h"

#include <string.h>

/* A list ends with the parcel that takes it past either. */
enum { LIST_ROWS = 16000, LIST_FRAMES = 1 << 20 };

#define FROM_UNSKIPPED                                                                             \
    " FROM parcels WHERE destination = ? AND service NOT IN (SELECT key FROM json_each(?))"

PmParcel *pm_parcel_create(const char *service)
{
    PmParcel *parcel = g_new(PmParcel, 1);
    *parcel = (PmParcel){0, g_strdup(service), g_ptr_array_new(), json_object(),
                         g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return parcel;
}

void pm_parcel_destroy(PmParcel *parcel)
{
    g_hash_table_unref(parcel->refusals);
    json_decref(parcel->receipts);
    g_ptr_array_unref(parcel->captures);
    g_free(parcel->service);
    g_free(parcel);
}

static void add_parcel(PmStore *store, const char *destination, const PmParcel *parcel)
{
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < parcel->captures->len; i++)
        json_array_append_new(rows,
                              json_integer(pm_spool_row_of(store, parcel->captures->pdata[i])));
    g_autoptr(GString) list = pm_json_compact(rows);
    pm_db_run(store, "INSERT INTO parcels (destination, service, captures) VALUES (?, ?, ?)", "ttt",
              destination, parcel->service, list->str);
    pm_db_run(store,
              "REPLACE INTO set_aside SELECT ?, value, '', 3 FROM json_each(?) WHERE value > 0",
              "tt", destination, list->str);
}

gboolean pm_parcels_add(PmStore *store, const char *destination, gint64 mark,
                        const GPtrArray *parcels, GError **error)
{
    pm_db_begin(store, TRUE);
    for (guint i = 0; i < parcels->len; i++)
        add_parcel(store, destination, parcels->pdata[i]);
    pm_spool_close_batch(store, destination, mark);
    return pm_db_end(store, error);
}

gboolean pm_parcels_count(PmStore *store, const char *destination, const json_t *skipped,
                          gint64 *count, GError **error)
{
    g_autoptr(GString) services = pm_json_compact(skipped);
    *count = pm_db_run(store, "SELECT count(*)" FROM_UNSKIPPED, "tt", destination, services->str);
    return pm_db_end(store, error);
}

typedef struct {
    PmStore *store;
    const char *destination;
    PmLoader *loader;
    gint64 rows, frames;
    GArray *damages;
} Reading;

static void measure(Reading *reading, const PmCapture *capture)
{
    reading->rows += MAX(capture->samples->len, 1);
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmStack *stack = g_array_index(capture->samples, PmSample, i).stack;
        reading->frames += stack ? stack->depth : 0;
    }
    if (capture->dump)
        reading->rows += capture->dump->allocations->len;
}

/* From a row of its ID, service, captures and receipts. */
static PmParcel *read_parcel(Reading *reading, sqlite3_stmt *row)
{
    PmParcel *parcel = pm_parcel_create(pm_db_text(row, 1));
    parcel->id = sqlite3_column_int64(row, 0);
    g_ptr_array_set_free_func(parcel->captures, (GDestroyNotify)pm_capture_destroy);
    g_autoptr(json_t) receipts =
        pm_json_parse(pm_db_text(row, 3), strlen(pm_db_text(row, 3)), NULL);
    json_object_update(parcel->receipts, receipts);
    sqlite3_stmt *query = pm_db_query(
        reading->store,
        "SELECT " PM_CAPTURE_COLUMNS " FROM json_each(?) listed"
        " CROSS JOIN set_aside a ON a.destination = ? AND a.capture = listed.value AND a.state = 3"
        " CROSS JOIN captures c ON c.id = a.capture" PM_JOIN_HEAPS " ORDER BY c.id",
        "tt", pm_db_text(row, 2), reading->destination);
    while (pm_db_next(reading->store, query)) {
        PmCapture *capture =
            pm_spool_load(reading->store, reading->loader, query, reading->damages);
        if (!capture)
            continue;
        measure(reading, capture);
        g_ptr_array_add(parcel->captures, capture);
    }
    return parcel;
}

GPtrArray *pm_parcels_next(PmStore *store, const char *destination, const json_t *skipped,
                           PmPool *pool, GError **error)
{
    g_autoptr(GPtrArray) parcels =
        g_ptr_array_new_with_free_func((GDestroyNotify)pm_parcel_destroy);
    g_autoptr(PmLoader) loader = pm_loader_create(store, pool, "", PM_TYPE_WALL);
    g_autoptr(GArray) damages = g_array_new(FALSE, FALSE, sizeof(PmDamage));
    g_autoptr(GString) services = pm_json_compact(skipped);
    Reading reading = {store, destination, loader, .damages = damages};
    pm_db_begin(store, FALSE);
    sqlite3_stmt *query =
        pm_db_query(store, "SELECT id, service, captures, receipts" FROM_UNSKIPPED " ORDER BY id",
                    "tt", destination, services->str);
    while (reading.rows < LIST_ROWS && reading.frames < LIST_FRAMES && pm_db_next(store, query))
        g_ptr_array_add(parcels, read_parcel(&reading, query));
    gboolean is_read =
        pm_db_end(store, error) &&
        (damages->len == 0 || pm_spool_set_damaged_aside(store, destination, damages, error));
    return is_read ? g_steal_pointer(&parcels) : NULL;
}

static void remove_parcel(PmStore *store, const char *destination, const PmParcel *parcel)
{
    pm_db_run(store,
              "DELETE FROM set_aside WHERE destination = ? AND state = 3 AND capture IN"
              " (SELECT value FROM parcels p, json_each(p.captures) WHERE p.id = ?)",
              "ti", destination, parcel->id);
    pm_db_run(store, "DELETE FROM parcels WHERE destination = ? AND id = ?", "ti", destination,
              parcel->id);
    GHashTableIter refusals;
    g_hash_table_iter_init(&refusals, parcel->refusals);
    for (void *capture, *reason; g_hash_table_iter_next(&refusals, &capture, &reason);)
        pm_spool_set_row_aside(store, destination, pm_spool_row_of(store, capture), reason);
}

gboolean pm_parcels_settle(PmStore *store, const char *destination, const GPtrArray *parcels,
                           const PmCount *counts, GError **error)
{
    pm_db_begin(store, TRUE);
    for (guint i = 0; i < parcels->len; i++) {
        const PmParcel *parcel = parcels->pdata[i];
        g_autoptr(GString) receipts = pm_json_compact(parcel->receipts);
        if (parcel->is_done)
            remove_parcel(store, destination, parcel);
        else
            pm_db_run(store, "UPDATE parcels SET receipts = ? WHERE destination = ? AND id = ?",
                      "tti", receipts->str, destination, parcel->id);
    }
    for (const PmCount *count = counts; count->name; count++)
        pm_spool_count(store, count->name, count->amount);
    return pm_db_end(store, error);
}
