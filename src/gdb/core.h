/* Writes registers and pieces of memory as an ELF core that lives in memory. */
#pragma once

#include "capture/thread.h"

typedef struct PmCore PmCore;

PmCore *pm_core_create(void);
void pm_core_destroy(PmCore *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmCore, pm_core_destroy)

void pm_core_add_thread(PmCore *core, int tid, const PmRegisters *registers);

/* The bytes must stay until the core is written. */
void pm_core_add_region(PmCore *core, const PmRegion *region);

/* Returns a descriptor, or -1. */
int pm_core_write(const PmCore *core, GError **error);
