/* Carries the collector's API over HTTP, with a thread for each connection. */
#pragma once

#include "collector/exchange.h"

typedef struct PmServer PmServer;

/*
 * Takes the listening socket, and serves from threads of its own. Of `service` it copies the API,
 * the authorization and the limits.
 */
PmServer *pm_server_start(int listener, const PmService *service, PmCredentials *credentials,
                          GError **error);

/* The tokens hold from the next request on, and the certificate from the next connection. */
void pm_server_set_credentials(PmServer *server, PmCredentials *credentials);

/* Waits for the requests that are being answered. */
void pm_server_stop(PmServer *server);
