/* Which captures go to Pyroscope together, and the profiles that they become. */
#pragma once

#include "store/sqlite/parcels.h"
#include "upload/pyroscope/client.h"

/* Divides a batch of the spool into a list of PmParcel, which borrow its captures. */
GPtrArray *pm_pyroscope_pack(const GPtrArray *batch, PmPyroscopeApi api);

typedef struct {
    gint64 too_old_captures, too_old_samples, refused_samples;
} PmPyroscopeLosses;

typedef struct {
    const PmPyroscopeSettings *settings;
    PmPool *pool; /* of the parcel's stacks */
    /* As pm_pyroscope_send, but that it need not set `error` if it is throttled or has failed. */
    PmPyroscopeResult (*send)(const PmPyroscopeUpload *upload, void *data, GError **error);
    void *data;
} PmPyroscopeCarrier;

/*
 * Sends the profiles for which the parcel has no receipt, until one is throttled or fails. If none
 * is, the parcel is done, and only then is anything added to `losses`.
 */
void pm_pyroscope_send_parcel(PmParcel *parcel, const PmPyroscopeCarrier *carrier,
                              PmPyroscopeLosses *losses);
