/* What pmprof-symbolizer does in its sandbox: see naming/channel.h. */
#pragma once

#include "naming/channel.h"

/* Takes `fd`. */
json_t *pm_symbolizer_identify(int fd);

/* All questions to one process must be about one build. `channel` must last. */
json_t *pm_symbolizer_describe(const PmChannel *channel, const json_t *question, GError **error);
