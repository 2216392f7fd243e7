/*
 * Deletes the processes, names, stacks and frames that no capture uses, and shrinks the file. It
 * goes in small steps, between which the same connection may commit and add captures.
 */
#pragma once

#include "store/sqlite/db.h"

typedef struct PmSweep PmSweep;

/* Both are for within a transaction that writes. */
PmSweep *pm_sweep_create(PmStore *store);
/* Returns whether there is more to do. */
gboolean pm_sweep_step(PmSweep *sweep);

/* Whether another connection has written since it began. It must then take no more steps. */
gboolean pm_sweep_is_stale(const PmSweep *sweep);

void pm_sweep_destroy(PmSweep *sweep);
