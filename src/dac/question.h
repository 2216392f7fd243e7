/* What a question to pmprof-dac has to work with. */
#pragma once

#include "base/json.h"
#include "dac/com.h"
#include "proc/memory.h"

typedef struct {
    void *process; /* IXCLRDataProcess */
    void *sos;     /* ISOSDacInterface */
    const PmMemory *memory;
    int major; /* the runtime's version */
} PmDacSession;

/* A table of these ends with a NULL name. Of error codes, UNAVAILABLE and LIMIT reach pmprof. */
typedef struct {
    const char *name;
    json_t *(*answer)(PmDacSession *session, json_t *question, GError **error);
} PmDacQuestion;
