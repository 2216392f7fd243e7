/* The steps of the spool that parcels share. For this folder only. */
#pragma once

#include "store/sqlite/loader.h"

typedef struct {
    gint64 row;
    const char *what;
} PmDamage;

gboolean pm_spool_set_damaged_aside(PmStore *store, const char *destination, const GArray *damages,
                                    GError **error);

/* Within a transaction: */

/* As pm_loader_capture, with the dump. If it cannot be read, adds to `damages` and returns NULL. */
PmCapture *pm_spool_load(PmStore *store, PmLoader *loader, sqlite3_stmt *query, GArray *damages);

/* As pm_spool_acknowledge. */
void pm_spool_close_batch(PmStore *store, const char *destination, gint64 mark);

/* The capture's ID in the store, or 0 if it has been pruned. */
gint64 pm_spool_row_of(PmStore *store, const PmCapture *capture);

void pm_spool_set_row_aside(PmStore *store, const char *destination, gint64 row,
                            const char *reason);
