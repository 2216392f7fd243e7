#pragma once

#include "store/backend.h"

/* Drops the days that ended before the retention began. */
gboolean pm_ch_prune(PmBackend *backend, gint64 retention, gint64 now_us, GError **error);
