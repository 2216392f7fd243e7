/* What the readers check. A message names `what` was being read. */
#pragma once

#include "base/json.h"

/* Far beyond real values, and near enough that no sum or square overflows or vanishes. */
#define PM_MAX_TIME_US (G_GINT64_CONSTANT(1) << 53)
#define PM_MAX_TALLY (G_GINT64_CONSTANT(1) << 60)
#define PM_MIN_VALUE 1e-30
#define PM_MAX_VALUE 1e40
#define PM_MAX_SQUARES (PM_MAX_VALUE * PM_MAX_VALUE)

/* Accepts the versions from 1 to `latest`. Daemons know a refusal by PM_BATCH_VERSION_REFUSAL. */
gboolean pm_document_check_version_up_to(json_t *document, const char *what, int latest,
                                         GError **error);

/* For a format that has only version 1. */
gboolean pm_document_check_version(json_t *document, const char *what, GError **error);

/* Of a stack, in frames. */
gboolean pm_check_depth(gsize depth, GError **error);

gboolean pm_check_whole(const char *what, json_int_t value, json_int_t least, json_int_t most,
                        GError **error);
gboolean pm_check_real(const char *what, double value, double least, double most, GError **error);

/* From 0 to PM_MAX_TALLY, and from 0 to PM_MAX_TIME_US. */
gboolean pm_check_tally(const char *what, json_int_t value, GError **error);
gboolean pm_check_time(const char *what, json_int_t value, GError **error);

/* For a frame's file or module. Its ID does not tell an empty text from none, so no reader may. */
static inline const char *pm_unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

/* A frame's build ID, if it has one, must be fit for a path and a URL. */
gboolean pm_check_build_id(const char *build_id, GError **error);
