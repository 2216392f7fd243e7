/*
 * For a destination that takes a batch piecemeal. A parcel is some captures of one service. It
 * stays the same until it is done, but for captures that are pruned, and other parcels can overtake
 * it. Its captures count as waiting in the spool.
 */
#pragma once

#include "profile/capture.h"
#include "store/sqlite/store.h"

typedef struct {
    gint64 id;
    char *service;
    GPtrArray *captures;
    json_t *receipts;     /* an object of the sender's, which is kept until the parcel is done */
    GHashTable *refusals; /* the reason, which it owns, by each capture that is to be set aside */
    gboolean is_done;
} PmParcel;

/* With a list that does not own its captures. */
PmParcel *pm_parcel_create(const char *service);
void pm_parcel_destroy(PmParcel *parcel);

/* Stores the list of PmParcel in place of the spool's open batch, whose mark is `mark`. */
gboolean pm_parcels_add(PmStore *store, const char *destination, gint64 mark,
                        const GPtrArray *parcels, GError **error);

/* Both leave out the services that are keys of the object `skipped`. */
gboolean pm_parcels_count(PmStore *store, const char *destination, const json_t *skipped,
                          gint64 *count, GError **error);

/* The oldest, within a bound on memory. A capture whose rows are damaged is set aside here. */
GPtrArray *pm_parcels_next(PmStore *store, const char *destination, const json_t *skipped,
                           PmPool *pool, GError **error);

typedef struct {
    const char *name;
    gint64 amount;
} PmCount;

/*
 * Removes those of the list that are done, and sets their refused captures aside. Of the others it
 * saves the receipts. `counts`, which ends with a NULL name, are added to the counters of
 * v_counters in the same transaction.
 */
gboolean pm_parcels_settle(PmStore *store, const char *destination, const GPtrArray *parcels,
                           const PmCount *counts, GError **error);
