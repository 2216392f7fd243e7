/*
 * Sends parcels to Pyroscope, and settles them in the store. It begins with one connection, and
 * adds more while answers are slow.
 */
#pragma once

#include "upload/pyroscope/bundles.h"

enum { PM_PYROSCOPE_MAX_SENDERS = 16 };

/* The caller sets the first four, and may read the next four between calls. */
typedef struct {
    PmStore *store;
    const char *destination;
    const PmPyroscopeSettings *settings;
    const PmHttp *http; /* each connection is a copy of it */

    PmPyroscopeLosses losses;
    json_t *
        throttled; /* by service, the error's text. Nothing is sent for those while they are here */
    json_t
        *accepted; /* its keys are the services that had a profile accepted. Both may be cleared */
    gint64 retry_after; /* the longest that an answer has asked for. It may be cleared too */

    PmHttp *connections[PM_PYROSCOPE_MAX_SENDERS];
} PmPyroscopeSenders;

void pm_pyroscope_senders_init(PmPyroscopeSenders *senders);
void pm_pyroscope_senders_deinit(PmPyroscopeSenders *senders);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmPyroscopeSenders, pm_pyroscope_senders_deinit)

/*
 * Afterwards each of the list of PmParcel is done, or its service is throttled. Any other answer
 * that is worth another try stops them all, and is the error. No thread outlives the call.
 */
gboolean pm_pyroscope_senders_run(PmPyroscopeSenders *senders, const GPtrArray *parcels,
                                  PmPool *pool, GError **error);
