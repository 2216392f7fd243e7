/*
 * The upload format; docs/reference/formats.md describes it. Each stack appears once, and threads
 * that look alike are merged. Captures and processes stay apart, since the diff takes its errors
 * from them.
 */
#pragma once

#include "profile/capture.h"

/* The same captures always give the same ID. `captures` holds PmCapture. */
PmId pm_batch_id(const GPtrArray *captures);

json_t *pm_batch_encode(const GPtrArray *captures);

/* Checks all of the document, and returns its captures. */
GPtrArray *pm_batch_decode(json_t *document, PmPool *pool, PmId *id, GError **error);
