/* Where the target's library runs. */
#pragma once

#include <glib.h>

/* Gives up everything for good, and only then loads the library. Returns its dlopen handle. */
void *pm_dotnet_sandbox_load(GError **error);
