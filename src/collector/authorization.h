/* Who may upload, and who may read. */
#pragma once

#include "collector/credentials.h"
#include "collector/reply.h"

typedef struct {
    gboolean is_open;     /* a right that has no tokens is everyone's, and not nobody's */
    gboolean is_loopback; /* then the next two count */
    guint port;
    char **host_names; /* by which browsers may reach it, besides localhost and addresses */
} PmAuthorization;

gboolean pm_authorization_check(const PmAuthorization *auth, const PmCredentials *credentials,
                                struct MHD_Connection *connection, PmRight right,
                                PmRefusal *refusal);
