#pragma once

#include "symbols/space.h"

/*
 * A variable of a process's environment, or NULL. Servers that set their title, such as Redis and
 * PostgreSQL, overwrite the environment that /proc shows, so libc's own copy is searched as well.
 */
char *pm_environment_get(PmSpace *space, const char *name);
