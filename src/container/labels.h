/* What can be learned about a process's container without asking its runtime. */
#pragma once

#include "base/json.h"
#include "proc/process.h"

/* Sets container, container_name, container_pid, pod, namespace and service, where known. */
void pm_container_add_labels(const PmProcess *process, json_t *labels);

/* The name of the host of PID 1. An agent's own container may have another, such as its ID. */
char *pm_host_name(void);
