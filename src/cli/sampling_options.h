/* The options that pmprof-once and pmprof-daemon share. */
#pragma once

#include "cli/options.h"

extern const PmOption pm_scope_options[];   /* for a PmScope */
extern const PmOption pm_engine_options[];  /* for a PmSamplerSettings */
extern const PmOption pm_tagging_options[]; /* for a PmSamplerSettings */
