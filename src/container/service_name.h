/* What people call a process: the name that it was started by, or its interpreter's script. */
#pragma once

#include "proc/process.h"

char *pm_service_of(const PmProcess *process);

/* `words` is its command line, which it may have rewritten, and `program` its executable. */
char *pm_service_name(const char *const *words, const char *program);
