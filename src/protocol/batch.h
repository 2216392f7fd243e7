/*
 * The upload format; docs/reference/formats.md describes it. Each stack appears once, and threads
 * that look alike are merged. Captures and processes stay apart, since the diff takes its errors
 * from them.
 */
#pragma once

#include "profile/capture.h"

/* The version that is written. Each earlier one is a subset of it, and is read too. */
enum { PM_BATCH_VERSION = 2 };

/* What a collector of any release says of a batch that is too new for it. */
#define PM_BATCH_VERSION_REFUSAL "the batch has format version"

/* The same captures always give the same ID. `captures` holds PmCapture. */
PmId pm_batch_id(const GPtrArray *captures);

json_t *pm_batch_encode(const GPtrArray *captures);

/* Checks all of the document, and returns its captures. */
GPtrArray *pm_batch_decode(json_t *document, PmPool *pool, PmId *id, GError **error);
