/* The options that pmprof-once, pmprof-daemon and pmprof-heap share. */
#pragma once

#include "cli/options.h"
#include "container/scope.h"
#include "corefile/corefile.h"

extern const PmOption pm_scope_options[];      /* for a PmScope */
extern const PmOption pm_engine_options[];     /* for a PmSamplerSettings */
extern const PmOption pm_inspection_options[]; /* for a PmSamplerSettings */
extern const PmOption pm_tagging_options[];    /* for a PmSamplerSettings */
extern const PmOption pm_core_options[];       /* for a PmCoreSource */

/* Fails if the options for a core and those for a live target do not go together. */
gboolean pm_core_options_check(const PmCoreSource *source, const PmScope *scope, GError **error);
