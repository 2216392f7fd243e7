/* The store as the queue of what is yet to be uploaded. Each destination has its own place. */
#pragma once

#include "profile/capture.h"
#include "store/sqlite/store.h"

/*
 * Returns the captures of the open batch, sealing a new one if there is none. It stays the same
 * until it is acknowledged, but for captures that are pruned or set aside. An empty list means that
 * all is sent. `*mark` identifies the batch. A capture whose rows are damaged is set aside here.
 */
GPtrArray *pm_spool_next(PmStore *store, const char *destination, PmPool *pool, gint64 *mark,
                         GError **error);

gboolean pm_spool_acknowledge(PmStore *store, const char *destination, gint64 mark, GError **error);

/*
 * Takes `captures`, a list of PmCapture of the open batch, out of that batch for good. They stay in
 * the store with the reason. The batch must still be acknowledged, with the same mark.
 */
gboolean pm_spool_set_aside(PmStore *store, const char *destination, const GPtrArray *captures,
                            const char *reason, GError **error);

/* Puts all that is set aside for the destination back in its queue. */
gboolean pm_spool_retry(PmStore *store, const char *destination, GError **error);

/* Makes all that the store holds wait for the destination again. It must have no parcels. */
gboolean pm_spool_rewind(PmStore *store, const char *destination, GError **error);

/* In captures. */
typedef struct {
    gint64 stored, waiting, set_aside;
    gint64 oldest_us; /* the time of the oldest that waits, or 0 */
} PmBacklog;

gboolean pm_spool_backlog(PmStore *store, const char *destination, PmBacklog *backlog,
                          GError **error);

/* The captures of one program that are set aside for one destination, and for one reason. */
typedef struct {
    const char *destination, *program, *reason;
    gint64 captures, first_us, last_us;
} PmSetAside;

GArray *pm_spool_list_set_aside(PmStore *store, PmPool *pool, GError **error);

/* Returns an object that has each counter's value by its name. */
json_t *pm_spool_counters(PmStore *store, GError **error);

/* For this folder: adds to a counter, within a transaction. */
void pm_spool_count(PmStore *store, const char *name, gint64 amount);
