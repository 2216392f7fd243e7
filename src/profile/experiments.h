/* Sets of experiment IDs. A set is its IDs, sorted and joined by commas; "" is the empty set. */
#pragma once

#include "base/json.h"

enum { PM_MAX_EXPERIMENTS = 32, PM_MAX_EXPERIMENT_ID = 200 };

/*
 * Adds the IDs in `list` to `*set`, which may be NULL. Commas or line ends part the IDs; space
 * around one is ignored. On failure the set is unchanged.
 */
gboolean pm_experiments_add(char **set, const char *list, GError **error);

/* Whether every ID of `part` is in `set`. */
gboolean pm_experiments_include(const char *set, const char *part);

json_t *pm_experiments_to_json(const char *set);
char *pm_experiments_from_json(json_t *array, GError **error);
