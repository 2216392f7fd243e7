/* What a question to pmprof-dac has to work with. */
#pragma once

#include "base/json.h"
#include "proc/memory.h"
#include "runtime/dotnet/sandbox/com.h"

typedef struct {
    void *process; /* IXCLRDataProcess */
    void *sos;     /* ISOSDacInterface */
    const PmMemory *memory;
    gboolean is_stale; /* the library keeps what it read before the memory changed */
} PmDacSession;

/* Has the library drop what is stale. */
static inline void pm_dotnet_dac_session_freshen(PmDacSession *session)
{
    enum { FLUSH = 3 };
    if (session->is_stale)
        PM_COM_CALL(session->process, FLUSH);
    session->is_stale = FALSE;
}

/* A table of these ends with a NULL name. Of error codes, UNAVAILABLE and LIMIT reach pmprof. */
typedef struct {
    const char *name;
    json_t *(*answer)(PmDacSession *session, json_t *question, GError **error);
    gboolean freshens_itself; /* else the session is freshened before */
} PmDacQuestion;
