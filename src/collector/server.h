/* Carries the collector's API over HTTP. */
#pragma once

#include "collector/route.h"

typedef struct MHD_Daemon PmServer;

/* Takes the listening socket, and serves from threads of its own. */
PmServer *pm_server_start(int listener, PmApi *api, GError **error);

/* Waits for the requests that are being answered. */
void pm_server_stop(PmServer *server);
