/* The ICLRDataTarget through which the library sees the process. */
#pragma once

#include "base/json.h"

/* There is only one. `base` is where the runtime is loaded. */
void *pm_dotnet_target_get(guint64 base);

/* The "threads" of the present question, or NULL. They stay the caller's. */
void pm_dotnet_target_set_threads(const json_t *threads);
