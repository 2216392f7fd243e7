/* A count of requests that a process keeps as text, for languages that cannot use pmprof.h. */
#pragma once

#include "proc/process.h"

/* The number in its /tmp/pmprof-PID.requests; -1 if there is none now. A bad file is logged. */
gint64 pm_request_file_read(const PmProcess *process);
