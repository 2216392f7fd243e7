#include "base/error.h"
#include "base/file.h"
#include "base/index.h"
#include "heap/trace/stream.h"

#include <string.h>

enum { PIECE = 1 << 16 };

struct PmStreamWriter {
    PmEventSink sink;
    int fd;
    const char *name;
    GString *out;
    GHashTable *texts, *frames, *stacks;
    PmTraceEvent last; /* numbers are written as their differences from these */
    GError *failure;
};

static void put(PmStreamWriter *writer, guint64 number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(writer->out, (char)(number | 0x80));
    g_string_append_c(writer->out, (char)number);
}

static void put_difference(PmStreamWriter *writer, guint64 difference)
{
    put(writer, difference << 1 ^ -(difference >> 63));
}

static void put_all(PmStreamWriter *writer, const guint64 *numbers, gsize count)
{
    for (gsize i = 0; i < count; i++)
        put(writer, numbers[i]);
}

/* The numbers are worked out first, which may write the records that define them. */
#define PUT_RECORD(writer, ...)                                                                    \
    put_all(writer, (const guint64[]){__VA_ARGS__}, G_N_ELEMENTS(((const guint64[]){__VA_ARGS__})))

static guint64 text_number(PmStreamWriter *writer, const char *text)
{
    guint index;
    if (text && pm_index_assign(writer->texts, text, &index)) {
        PUT_RECORD(writer, PM_RECORD_TEXT, strlen(text));
        g_string_append(writer->out, text);
    }
    return text ? index + 1 : 0;
}

static guint64 frame_number(PmStreamWriter *writer, const PmFrame *frame)
{
    guint index;
    if (pm_index_assign(writer->frames, frame, &index))
        PUT_RECORD(writer, PM_RECORD_FRAME, text_number(writer, frame->function),
                   text_number(writer, frame->file), text_number(writer, frame->module),
                   text_number(writer, frame->build_id), (guint)frame->line, frame->flags,
                   frame->address);
    return index;
}

static guint64 stack_number(PmStreamWriter *writer, const PmStack *stack)
{
    guint index;
    if (!pm_index_assign(writer->stacks, stack, &index))
        return index;
    for (guint i = 0; i < stack->depth; i++)
        frame_number(writer, stack->frames[i]);
    PUT_RECORD(writer, PM_RECORD_STACK, stack->complete, stack->depth);
    for (guint i = 0; i < stack->depth; i++)
        put(writer, frame_number(writer, stack->frames[i]));
    return index;
}

static void write_out(PmStreamWriter *writer)
{
    if (!writer->failure && !pm_write_all(writer->fd, writer->out->str, writer->out->len))
        pm_fail_errno(&writer->failure, "cannot write %s", writer->name);
    g_string_truncate(writer->out, 0);
}

static void take(PmEventSink *sink, const PmTraceEvent *event)
{
    PmStreamWriter *writer = (PmStreamWriter *)sink;
    PmEventKind kind = event->kind;
    guint64 stack = event->stack ? stack_number(writer, event->stack) : 0;
    guint64 text =
        kind == PM_EVENT_BEGIN || kind == PM_EVENT_NAME ? text_number(writer, event->text) : 0;
    guint64 note = kind == PM_EVENT_BEGIN ? text_number(writer, event->note) : 0;
    if (event->trace != writer->last.trace || event->tid != writer->last.tid)
        PUT_RECORD(writer, PM_RECORD_THREAD, event->trace, (guint)event->tid);
    put(writer, kind);
    put_difference(writer, (guint64)(event->time - writer->last.time));
    guint64 address = writer->last.address;
    if (kind >= PM_EVENT_ALLOCATE && kind <= PM_EVENT_REMAP && kind != PM_EVENT_KEEP) {
        put_difference(writer, event->address - address);
        address = event->address;
    }
    if (kind == PM_EVENT_ALLOCATE || kind == PM_EVENT_MAP || kind == PM_EVENT_REMAP)
        PUT_RECORD(writer, event->size, stack);
    else if (kind == PM_EVENT_UNMAP)
        put(writer, event->size);
    else if (kind == PM_EVENT_NAME)
        put(writer, text);
    else if (kind == PM_EVENT_BEGIN)
        PUT_RECORD(writer, (guint)event->pid, (guint)event->parent_pid, text, note);
    else if (kind == PM_EVENT_END)
        PUT_RECORD(writer, event->ending, (guint)(event->status + 1));
    writer->last = (PmTraceEvent){kind, event->trace, event->time, event->tid, address};
    if (writer->out->len >= PIECE)
        write_out(writer);
}

static gboolean flush(PmEventSink *sink, GError **error)
{
    PmStreamWriter *writer = (PmStreamWriter *)sink;
    write_out(writer);
    if (writer->failure)
        g_propagate_error(error, g_error_copy(writer->failure));
    return !writer->failure;
}

PmStreamWriter *pm_stream_writer_create(int fd, const char *name, const PmTraceRun *run)
{
    PmStreamWriter *writer = g_new(PmStreamWriter, 1);
    *writer = (PmStreamWriter){{take, flush},
                               fd,
                               name,
                               g_string_new(PM_STREAM_SIGNATURE),
                               g_hash_table_new(NULL, NULL),
                               g_hash_table_new(NULL, NULL),
                               g_hash_table_new(NULL, NULL)};
    put(writer, (guint64)run->started_us);
    text_number(writer, run->command);
    return writer;
}

void pm_stream_writer_destroy(PmStreamWriter *writer)
{
    g_string_free(writer->out, TRUE);
    g_hash_table_unref(writer->texts);
    g_hash_table_unref(writer->frames);
    g_hash_table_unref(writer->stacks);
    g_clear_error(&writer->failure);
    g_free(writer);
}

PmEventSink *pm_stream_writer_sink(PmStreamWriter *writer)
{
    return &writer->sink;
}

gboolean pm_stream_writer_finish(PmStreamWriter *writer, GError **error)
{
    put(writer, PM_RECORD_LAST);
    return flush(&writer->sink, error);
}
