/* Ties each PID that the user gave to the process that had it then, since PIDs are reused. */
#pragma once

#include <glib.h>

typedef GHashTable PmPins;

PmPins *pm_pins_create(void);
void pm_pins_destroy(PmPins *pins);

/* Whether the PID is pinned to a process that no longer has it. */
gboolean pm_pins_is_stale(PmPins *pins, int pid);

/* Pins PIDs (int) that are new, and removes those whose process has ended. `pids` may be NULL. */
void pm_pins_drop_ended(PmPins *pins, GArray *pids);
