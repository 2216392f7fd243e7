/* A heap trace in a SQLite file of its own: share/schema/trace-1.sql. */
#pragma once

#include "profile/trace_selection.h"

enum { PM_TRACE_APPLICATION_ID = 0x706d7472, PM_TRACE_VERSION = 1 };

typedef struct PmTraceWriter PmTraceWriter;

/* The file gets its name only once it is whole. Of `run`, it takes all but the traces. */
PmTraceWriter *pm_trace_writer_create(const char *path, const PmTraceRun *run, GError **error);
void pm_trace_writer_destroy(PmTraceWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmTraceWriter, pm_trace_writer_destroy)

/* A failure of these two shows in the next two. All stacks must be of one pool. */
void pm_trace_writer_add_lifetime(PmTraceWriter *writer, guint trace, const PmLifetime *lifetime);
void pm_trace_writer_add_trace(PmTraceWriter *writer, const PmTrace *trace);

gboolean pm_trace_writer_check(const PmTraceWriter *writer, GError **error);
gboolean pm_trace_writer_finish(PmTraceWriter *writer, GError **error);

/* Whether a regular file begins as one. */
gboolean pm_is_trace_file(const char *path);

/* The cohorts hold only what the filter takes. The totals and levels are those of the whole. */
PmTraceRun *pm_trace_file_read(const char *path, const PmTraceFilter *filter, PmPool *pool,
                               GError **error);
