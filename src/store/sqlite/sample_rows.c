#include "store/sqlite/sample_rows.h"

#include "base/error.h"

enum { SET, NAME, STACK, STATE, COUNT, CPU, COLUMNS };
enum { USUAL_ROWS = 256 };

static const char pointer_type[] = "pm_sample_rows";

static void add_row(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **values)
{
    GArray **rows = sqlite3_aggregate_context(context, sizeof(GArray *));
    if (!rows) {
        sqlite3_result_error_nomem(context);
        return;
    }
    if (!*rows)
        *rows = g_array_sized_new(FALSE, FALSE, sizeof(PmSampleRow), USUAL_ROWS);
    PmSampleRow row = {sqlite3_value_int64(values[SET]),   sqlite3_value_int64(values[NAME]),
                       sqlite3_value_int64(values[STACK]), sqlite3_value_int(values[STATE]),
                       sqlite3_value_int(values[COUNT]),   sqlite3_value_double(values[CPU])};
    g_array_append_val(*rows, row);
}

static void give_rows(sqlite3_context *context)
{
    GArray **rows = sqlite3_aggregate_context(context, 0);
    if (rows && *rows)
        sqlite3_result_pointer(context, *rows, pointer_type, (GDestroyNotify)g_array_unref);
}

void pm_sample_rows_enable(PmStore *store)
{
    int status =
        sqlite3_create_function(store->db, "sample_rows", COLUMNS, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                NULL, NULL, add_row, give_rows);
    if (status != SQLITE_OK && !store->failure)
        pm_fail(&store->failure, PM_ERROR_UNAVAILABLE, "store %s: %s", store->path,
                sqlite3_errstr(status));
}

const PmSampleRow *pm_sample_rows_read(PmStore *store, gint64 capture, guint *count)
{
    sqlite3_stmt *query = pm_db_query(
        store,
        "SELECT sample_rows(experiment_set, thread_name, stack, state, count, cpu_seconds)"
        " FROM samples WHERE capture = ?",
        "i", capture);
    const GArray *rows = pm_db_next(store, query)
                             ? sqlite3_value_pointer(sqlite3_column_value(query, 0), pointer_type)
                             : NULL;
    *count = rows ? rows->len : 0;
    return rows ? (const PmSampleRow *)rows->data : NULL;
}
