/* The helper's end of the socket. It exits when pmprof has gone. */
#pragma once

#include "base/json.h"
#include "proc/memory.h"

/* The target's memory. Pages are kept until pmprof says that they may have changed. */
extern const PmMemory pm_dotnet_connection_memory;

/* Waits for a question. `*is_changed` says that what was read before is void. */
json_t *pm_dotnet_connection_next_question(gboolean *is_changed);

/* Sends `answer`, or `error` if that is NULL. */
void pm_dotnet_connection_reply(const json_t *answer, const GError *error);
