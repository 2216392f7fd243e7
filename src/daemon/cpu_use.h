/* How much CPU processes have used of late, by their CPU clocks. */
#pragma once

#include <glib.h>

/* Below this many cores, a process or a container counts as idle. */
#define PM_BUSY_CORES 0.005

typedef struct PmCpuUse PmCpuUse;

PmCpuUse *pm_cpu_use_create(void);
void pm_cpu_use_destroy(PmCpuUse *use);

/* Reads the clocks of `pids` (int), or of all for NULL, and forgets the others. The past fades
 * over `memory`. */
void pm_cpu_use_update(PmCpuUse *use, const GArray *pids, gint64 memory);

/* For a process that the last update lacks, it is the mean of its life. */
double pm_cpu_use_cores(const PmCpuUse *use, int pid);

/* The sum for a list of int. */
double pm_cpu_use_sum(const PmCpuUse *use, const GArray *pids);
