/*
 * SQL helpers for the files of this folder. The first failure sticks: later calls do nothing, and
 * pm_db_end reports it and rolls back. So the code between begin and end needs no checks.
 */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <sys/stat.h>

/* Where pm_store_prune_some has got to. */
typedef struct {
    gboolean is_under_way;
    gint64 horizon_us;
    struct PmSweep *sweep; /* NULL while captures are being dropped */
} PmPruning;

typedef struct PmStore {
    sqlite3 *db;
    char *path;
    gboolean lacks_indexes; /* it has version 1, and so no set_members or process_labels */
    GHashTable *statements; /* by the address of their text */
    GError *failure;
    const char *damage;   /* what is wrong with a row, if that is the failure */
    struct stat unlocked; /* the file as it was, if it is read without locks; else zeroes */
    PmPruning pruning;
} PmStore;

/* One that is not yet open, for pm_store_close. Messages call it `path`. */
PmStore *pm_db_create(const char *path);

/* With the flags of sqlite3_open_v2. */
void pm_db_open(PmStore *store, const char *name, int flags);

void pm_db_begin(PmStore *store, gboolean will_write);
gboolean pm_db_end(PmStore *store, GError **error);

/* Runs statements that have no parameters. */
void pm_db_script(PmStore *store, const char *sql);

/*
 * Prepares `sql`, which must be a literal, and binds a parameter for each letter of `types`:
 * i for gint64, n for gint64 with negative as NULL, d for double, t for text or NULL.
 */
sqlite3_stmt *pm_db_query(PmStore *store, const char *sql, const char *types, ...);

/* Steps to the next row. */
gboolean pm_db_next(PmStore *store, sqlite3_stmt *query);

/* Runs a query to its end, and returns the first column of its last row, or 0. */
gint64 pm_db_finish(PmStore *store, sqlite3_stmt *query);

#define pm_db_run(store, ...) pm_db_finish(store, pm_db_query(store, __VA_ARGS__))

/*
 * Runs an INSERT, and tells whether it added a row. RETURNING would not do: in SQLite 3.35 it
 * returns nothing from a temporary table.
 */
gboolean pm_db_finish_insert(PmStore *store, sqlite3_stmt *query);

#define pm_db_insert(store, ...) pm_db_finish_insert(store, pm_db_query(store, __VA_ARGS__))

const char *pm_db_text(sqlite3_stmt *query, int column);

/* Reads `count` columns of integers. A NULL leaves its place as it is. */
void pm_db_read_known(sqlite3_stmt *query, int first, int count, gint64 *values);

/* Fails the transaction, since a row holds something that it should not. `what` is a literal. */
void pm_db_report_damage(PmStore *store, const char *what);

/* If the failure is such a report, takes it back and returns its text. */
const char *pm_db_take_damage(PmStore *store);
