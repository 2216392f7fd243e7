#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "heap/trace/stream.h"
#include "protocol/checks.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { PIECE = 1 << 16, LONGEST_TEXT = 4 << 20 };

#define LONGEST_RUN (3650 * 86400 * PM_SECOND)

/* The first problem sticks, and every number is 0 from then on. */
struct PmStreamReader {
    int fd;
    const char *name;
    PmPool *pool;
    GPtrArray *texts, *frames, *stacks;
    PmTraceEvent last;
    const char *problem;
    guint64 before; /* how many bytes came before the buffer's */
    gsize at, size;
    guint8 buffer[PIECE];
};

static guint8 next_byte(PmStreamReader *reader)
{
    if (reader->at == reader->size && !reader->problem) {
        gssize size = TEMP_FAILURE_RETRY(read(reader->fd, reader->buffer, PIECE));
        reader->before += reader->size;
        reader->at = 0;
        reader->size = (gsize)MAX(size, 0);
        reader->problem = size > 0 ? NULL : size == 0 ? "it is cut short" : g_strerror(errno);
    }
    return reader->problem ? 0 : reader->buffer[reader->at++];
}

static guint64 next_below(PmStreamReader *reader, guint64 limit)
{
    guint64 number = 0;
    guint8 byte = 0x80;
    for (guint shift = 0; byte & 0x80 && shift < 64; shift += 7)
        number |= (guint64)((byte = next_byte(reader)) & 0x7f) << shift;
    if (!reader->problem && limit != G_MAXUINT64 && number >= limit)
        reader->problem = "it is damaged";
    return reader->problem ? 0 : number;
}

static guint64 next(PmStreamReader *reader)
{
    return next_below(reader, G_MAXUINT64);
}

static int next_int(PmStreamReader *reader)
{
    return (int)next_below(reader, (guint64)G_MAXINT + 1);
}

static guint64 next_difference(PmStreamReader *reader)
{
    guint64 number = next(reader);
    return number >> 1 ^ -(number & 1);
}

static void *next_of(PmStreamReader *reader, const GPtrArray *defined)
{
    guint64 index = next_below(reader, defined->len);
    return reader->problem ? NULL : defined->pdata[index];
}

static void read_text(PmStreamReader *reader)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint64 left = next_below(reader, LONGEST_TEXT); left > 0 && !reader->problem; left--)
        g_string_append_c(text, (char)next_byte(reader));
    g_ptr_array_add(reader->texts, (void *)pm_pool_text(reader->pool, text->str));
}

static void read_frame(PmStreamReader *reader)
{
    PmFrame frame = {next_of(reader, reader->texts) ?: ""};
    frame.file = next_of(reader, reader->texts);
    frame.module = next_of(reader, reader->texts);
    frame.build_id = next_of(reader, reader->texts);
    frame.line = next_int(reader);
    frame.flags = (guint)next_below(reader, PM_FRAME_ALL_FLAGS + 1);
    frame.address = next(reader);
    if (!pm_check_build_id(frame.build_id, NULL))
        frame.build_id = NULL;
    g_ptr_array_add(reader->frames, (void *)pm_pool_frame(reader->pool, &frame));
}

static void read_stack(PmStreamReader *reader)
{
    gboolean is_complete = next(reader) != 0;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint64 left = next_below(reader, PM_MAX_DEPTH + 1); left > 0 && !reader->problem; left--)
        g_ptr_array_add(frames, next_of(reader, reader->frames));
    if (!reader->problem)
        g_ptr_array_add(reader->stacks, (void *)pm_pool_stack(reader->pool, frames, is_complete));
}

static void read_event(PmStreamReader *reader, PmEventKind kind, PmEventSink *sink)
{
    PmTraceEvent *last = &reader->last;
    last->time = (gint64)((guint64)last->time + next_difference(reader));
    if (kind >= PM_EVENT_ALLOCATE && kind <= PM_EVENT_REMAP && kind != PM_EVENT_KEEP)
        last->address += next_difference(reader);
    PmTraceEvent event = {kind, last->trace, CLAMP(last->time, 0, LONGEST_RUN), last->tid,
                          last->address};
    gboolean has_stack =
        kind == PM_EVENT_ALLOCATE || kind == PM_EVENT_MAP || kind == PM_EVENT_REMAP;
    event.size = has_stack || kind == PM_EVENT_UNMAP ? next(reader) : 0;
    event.stack = has_stack ? next_of(reader, reader->stacks) : NULL;
    if (kind == PM_EVENT_BEGIN) {
        event.pid = next_int(reader);
        event.parent_pid = next_int(reader);
    }
    if (kind == PM_EVENT_BEGIN || kind == PM_EVENT_NAME)
        event.text = next_of(reader, reader->texts) ?: "";
    if (kind == PM_EVENT_BEGIN)
        event.note = next_of(reader, reader->texts);
    if (kind == PM_EVENT_END) {
        event.ending = (PmEnding)next_below(reader, PM_ENDING_COUNT);
        event.status = next_int(reader) - 1;
    }
    if (!reader->problem)
        sink->take(sink, &event);
}

PmStreamReader *pm_stream_reader_open(int fd, const char *name, PmPool *pool, PmTraceRun *run,
                                      GError **error)
{
    g_autoptr(PmStreamReader) reader = g_new(PmStreamReader, 1);
    *reader =
        (PmStreamReader){fd, name, pool, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    g_ptr_array_add(reader->texts, NULL);
    for (const char *at = PM_STREAM_SIGNATURE; *at; at++) {
        if (next_byte(reader) != (guint8)*at) {
            pm_fail(error, PM_ERROR_INVALID,
                    "%s is not what 'pmprof-heap trace --stream' writes%s%s", name,
                    reader->problem ? ": " : "", reader->problem ?: "");
            return NULL;
        }
    }
    run->started_us = (gint64)next_below(reader, G_MAXINT64 / 2);
    next(reader);
    read_text(reader);
    run->command = reader->texts->pdata[1];
    return g_steal_pointer(&reader);
}

void pm_stream_reader_close(PmStreamReader *reader)
{
    g_ptr_array_unref(reader->texts);
    g_ptr_array_unref(reader->frames);
    g_ptr_array_unref(reader->stacks);
    g_free(reader);
}

gboolean pm_stream_reader_run(PmStreamReader *reader, PmEventSink *sink, gboolean *is_whole,
                              GError **error)
{
    guint64 kind, flushed = 0;
    while ((kind = next(reader)) != PM_RECORD_LAST && !reader->problem) {
        if (kind == PM_RECORD_TEXT) {
            read_text(reader);
        } else if (kind == PM_RECORD_FRAME) {
            read_frame(reader);
        } else if (kind == PM_RECORD_STACK) {
            read_stack(reader);
        } else if (kind == PM_RECORD_THREAD) {
            reader->last.trace = (guint)next_int(reader);
            reader->last.tid = next_int(reader);
        } else if (kind <= PM_EVENT_END) {
            read_event(reader, (PmEventKind)kind, sink);
        } else {
            reader->problem = "it is damaged";
        }
        if (sink->flush && flushed != reader->before && !sink->flush(sink, error))
            return FALSE;
        flushed = reader->before;
    }
    *is_whole = !reader->problem;
    if (reader->problem)
        pm_log("%s: %s at byte %lu. All up to there is kept.", reader->name, reader->problem,
               reader->before + reader->at);
    return TRUE;
}
