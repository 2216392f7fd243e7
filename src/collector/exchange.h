/* One request, from its first line to its end. Its connection's thread calls all of these. */
#pragma once

#include "collector/authorization.h"
#include "collector/body.h"
#include "collector/connections.h"
#include "collector/quota.h"

/* A whole request may take this many times the idle limit to arrive. */
enum { PM_IDLE_TIMES_IN_REQUEST = 4 };

typedef struct {
    guint connections;
    guint queries; /* that run at once */
    gint64 idle_time;
} PmLimits;

/* What all requests share. */
typedef struct {
    PmApi api;
    PmAuthorization auth;
    PmLimits limits;
    PmBodyRoom bodies;
    PmQuota queries, running_queries;
} PmService;

void pm_service_init_quotas(PmService *service);
void pm_service_deinit_quotas(PmService *service);

typedef struct PmExchange PmExchange;

/* Takes the reference to the credentials. */
PmExchange *pm_exchange_create(PmService *service, struct MHD_Connection *connection, PmPeer *peer,
                               PmCredentials *credentials);

/* For the headers, then for each part of the body, and then with a `size` of 0 for its end. */
enum MHD_Result pm_exchange_advance(PmExchange *exchange, const char *method, const char *path,
                                    const char *data, gsize size);

/* Destroys it, however far it came. */
void pm_exchange_finish(PmExchange *exchange, gboolean was_idle);
