/* The JSON that pmprof-once prints. */
#pragma once

#include "profile/profile.h"

json_t *pm_heap_to_json(const PmHeap *heap);

/* Figures that are missing or null stay as they are. */
gboolean pm_heap_from_json(const json_t *encoded, PmPool *pool, PmHeap *heap, GError **error);

json_t *pm_frame_to_json(const PmFrame *frame);

/* With the threads that belong to `type`. */
json_t *pm_capture_to_json(const PmCapture *capture, PmType type);

/* The whole document for a list of PmCapture. */
json_t *pm_captures_to_json(const GPtrArray *captures, PmType type);

/* An array, leaf first. */
json_t *pm_frames_to_json(const PmStack *stack);
