/* The heap dumps of a live process: taken by calls, or from the files that its jemalloc writes. */
#pragma once

#include "profile/heap_timeline.h"
#include "settings/sampler_settings.h"

typedef struct PmHeapSource PmHeapSource;

/*
 * It makes calls if the settings allow them and name no prefix. A failure says how to turn
 * profiling on; PM_ERROR_NOT_FOUND means that the process shows no sign of jemalloc.
 * The arguments must outlive the source.
 */
PmHeapSource *pm_heap_source_open(const PmSamplerSettings *settings, PmSpace *space, PmPool *pool,
                                  GError **error);
void pm_heap_source_close(PmHeapSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmHeapSource, pm_heap_source_close)

/* The prefix of the files, in the target's root; NULL if it makes calls. */
const char *pm_heap_source_prefix(const PmHeapSource *source);

/* For how long its calls have kept threads from their own work, in all. */
gint64 pm_heap_source_pause(const PmHeapSource *source);

/* Passes over the files that were written up to that time. */
void pm_heap_source_skip(PmHeapSource *source, gint64 time_us);

/* Opens all the process's binaries now, so that a file can be named after it has exited. */
void pm_heap_source_hold_binaries(PmHeapSource *source);

/*
 * Adds a fresh dump, or at most `most` of the files that are new, among them the latest; there may
 * be none. Once the process has gone it fails with PM_ERROR_GONE, but may still have added files.
 */
gboolean pm_heap_source_collect(PmHeapSource *source, guint most, PmHeapTimeline *timeline,
                                GError **error);
