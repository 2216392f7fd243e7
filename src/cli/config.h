/* The daemon's INI file, whose keys are the names of its options. */
#pragma once

#include "cli/options.h"

/* Options that the command line gives as well are passed over. */
gboolean pm_config_apply(const char *path, const PmCommandLine *line, void *settings,
                         GError **error);
