#include "store/spool_mark.h"

#include "store/db.h"

gboolean pm_spool_acknowledge_part(PmStore *store, const char *destination, gint64 mark,
                                   const PmCapture *last, const PmCount *counts, GError **error)
{
    gint64 row = pm_db_run(store,
                           "SELECT c.id FROM captures c JOIN processes p ON p.id = c.process"
                           " WHERE p.hash = ? AND c.time_us = ?",
                           "ii", last->origin->id, last->time_us);
    /* A mark is a capture's row, with a sign that tells the kind of batch. */
    return pm_db_end(store, error) &&
           pm_spool_acknowledge_counting(store, destination, mark < 0 ? -row : row, counts, error);
}
