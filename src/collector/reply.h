/* Puts answers and refusals on the wire. */
#pragma once

#include "collector/route.h"

#include <microhttpd.h>

/* Why a request is refused. Each has its status, and its name in the metrics. */
typedef enum {
    PM_REFUSED_NOT,
    PM_REFUSED_INVALID,
    PM_REFUSED_TOKEN,
    PM_REFUSED_FORBIDDEN,
    PM_REFUSED_NOT_FOUND,
    PM_REFUSED_METHOD,
    PM_REFUSED_SLOW,
    PM_REFUSED_TOO_LARGE,
    PM_REFUSED_CONNECTIONS,
    PM_REFUSED_QUERIES,
    PM_REFUSED_BODIES,
    PM_REFUSED_UNAVAILABLE,
    PM_REFUSED_ABANDONED,
    PM_REFUSED_COUNT,
} PmRefusalCause;

typedef struct {
    PmRefusalCause cause;
    char *reason;
} PmRefusal;

/* Fills in the refusal, and returns FALSE. */
gboolean pm_refuse(PmRefusal *refusal, PmRefusalCause cause, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
gboolean pm_refuse_for_error(PmRefusal *refusal, const GError *error);

guint pm_refusal_status(PmRefusalCause cause);
const char *pm_refusal_name(PmRefusalCause cause);

/* Empty if the request does not have it. */
const char *pm_request_header(struct MHD_Connection *connection, const char *name);

/* Takes the answer's body and file name. */
enum MHD_Result pm_reply(struct MHD_Connection *connection, PmAnswer *answer);
enum MHD_Result pm_reply_refusal(struct MHD_Connection *connection, const PmRefusal *refusal);

/* For the middle of a request, where libmicrohttpd sends nothing. The connection must then end. */
void pm_reply_interrupt(struct MHD_Connection *connection, const PmRefusal *refusal);

/*
 * Discards what the client still sends, for a short while. Closing on unread data would reset the
 * connection, and the client would see that and not its refusal.
 */
void pm_reply_linger(struct MHD_Connection *connection);
