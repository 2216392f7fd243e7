/*
 * The events of a run as bytes, for a file or a pipe. Stacks are named in it, so it can be read
 * anywhere. docs/reference/formats.md has the format.
 */
#pragma once

#include "heap/trace/events.h"

#define PM_STREAM_SIGNATURE "pmprof-trace 1\n"

/* A record is one of these, or an event's kind, and then numbers. */
typedef enum {
    PM_RECORD_TEXT = 64,
    PM_RECORD_FRAME,
    PM_RECORD_STACK,
    PM_RECORD_THREAD, /* the trace and the TID of the events that follow */
    PM_RECORD_LAST,
} PmRecordKind;

typedef struct PmStreamWriter PmStreamWriter;

/* It does not own `fd`, which messages call `name`. Of `run`, it takes the command and the start.
 */
PmStreamWriter *pm_stream_writer_create(int fd, const char *name, const PmTraceRun *run);
void pm_stream_writer_destroy(PmStreamWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmStreamWriter, pm_stream_writer_destroy)

PmEventSink *pm_stream_writer_sink(PmStreamWriter *writer);
gboolean pm_stream_writer_finish(PmStreamWriter *writer, GError **error);

typedef struct PmStreamReader PmStreamReader;

/* Likewise, and it sets those two in `run`. */
PmStreamReader *pm_stream_reader_open(int fd, const char *name, PmPool *pool, PmTraceRun *run,
                                      GError **error);
void pm_stream_reader_close(PmStreamReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmStreamReader, pm_stream_reader_close)

/*
 * Gives the sink all events up to the end, or to where the stream is cut short or damaged, which it
 * logs. It fails only if the sink does, whose `flush` may be NULL.
 */
gboolean pm_stream_reader_run(PmStreamReader *reader, PmEventSink *sink, gboolean *is_whole,
                              GError **error);
