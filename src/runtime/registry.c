/* The one place that names the runtimes. It has a file of its own so that a test can replace it. */
#include "runtime/runtime.h"

extern const PmRuntimeType pm_dotnet_runtime, pm_hotspot_runtime, pm_v8_runtime, pm_python_runtime,
    pm_unread_runtime;

/* The others can embed Python. */
const PmRuntimeType *const pm_runtime_types[] = {&pm_dotnet_runtime, &pm_hotspot_runtime,
                                                 &pm_v8_runtime,     &pm_python_runtime,
                                                 &pm_unread_runtime, NULL};
