/* The argument of --experiment-var: SYMBOL[:TYPE]. */
#pragma once

#include "proc/variable_value.h"

#define PM_VARIABLE_TYPES "int, uint, chars, pointer or string"

enum { PM_MAX_VARIABLE_OPTIONS = 32 };

/* Returns the symbol. `*kind` is PM_VALUE_UNKNOWN if no type is given. */
char *pm_variable_option_parse(const char *text, PmValueKind *kind, GError **error);
