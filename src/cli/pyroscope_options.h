#pragma once

#include "cli/options.h"

extern const PmOption pm_pyroscope_options[]; /* for a PmPyroscopeSettings */
