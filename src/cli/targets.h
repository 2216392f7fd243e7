/* The processes that a command's options name, with an explanation if there are none. */
#pragma once

#include "container/scope.h"

/* PIDs (int), at least one. */
GArray *pm_targets_find(const PmScope *scope, GError **error);

/* Fails with 0 unless exactly one matches. */
int pm_targets_find_one(const PmScope *scope, GError **error);
