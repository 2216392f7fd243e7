/*
 * Go runs C code, the vDSO and parts of its runtime on the thread's system stack, while the callers
 * stay on the goroutine's. This copies that stack too, at the same instant.
 *
 * It is no PmRuntimeType, since a Go library can be in a process of any runtime.
 */
#pragma once

#include "capture/stager.h"
#include "symbols/space.h"

typedef struct PmGoroutineCopier PmGoroutineCopier;

/* NULL unless `module`, which may be NULL, holds a Go runtime whose layout is understood. */
PmGoroutineCopier *pm_goroutine_copier_create(PmSpace *space, const PmModule *module);
void pm_goroutine_copier_destroy(PmGoroutineCopier *copier);

/* It sets a thread's `goroutine`, and its region PM_REGION_GOROUTINE. */
PmStager *pm_goroutine_copier_stager(PmGoroutineCopier *copier);
