#pragma once

#include "cli/options.h"

extern const PmOption pm_access_options[]; /* for a PmAccess */
