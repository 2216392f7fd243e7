/* What one line of a saved backtrace is. */
#pragma once

#include <glib.h>
#include <string.h>

/* A piece of a text, from `start` up to `end`. */
typedef struct {
    const char *start, *end;
} PmSpan;

static inline gsize pm_span_length(PmSpan span)
{
    return (gsize)(span.end - span.start);
}

static inline gboolean pm_span_starts(PmSpan span, const char *prefix)
{
    return pm_span_length(span) >= strlen(prefix) &&
           memcmp(span.start, prefix, strlen(prefix)) == 0;
}

/* Moves past `prefix` if it is there. */
static inline gboolean pm_span_skip(PmSpan *span, const char *prefix)
{
    gboolean is_there = pm_span_starts(*span, prefix);
    span->start += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* Where `mark` is, if the text ends in it and a number. */
static inline const char *pm_span_final_number(PmSpan text, char mark)
{
    const char *at = text.end;
    while (at > text.start && g_ascii_isdigit(at[-1]))
        at--;
    return at < text.end && at > text.start && at[-1] == mark ? at - 1 : NULL;
}

typedef enum {
    PM_BACKTRACE_OTHER,
    PM_BACKTRACE_GDB_FRAME,    /* #1  0x4005d0 in main () at a.c:3 */
    PM_BACKTRACE_EU_FRAME,     /* #1  0x4005d0 main */
    PM_BACKTRACE_PSTACK_FRAME, /* 0x004005d0: main + 0x10, from the pstack that is no wrapper of GDB
                                */
    PM_BACKTRACE_THREAD,
    PM_BACKTRACE_PSTACK_PROCESS, /* 4242: ./server */
    PM_BACKTRACE_BOUNDARY,       /* a backtrace starts or ends */
    PM_BACKTRACE_CUT_SHORT,      /* the tool gave up on the stack above */
    PM_BACKTRACE_SELECTION,      /* GDB will show the current frame, unasked */
} PmBacktraceLineKind;

typedef struct {
    PmBacktraceLineKind kind;
    gsize margin;   /* the length of what a log put before a frame or a thread */
    guint64 number; /* of a frame or a thread */
    gboolean has_address, is_address_zero;
    PmSpan text; /* what follows a frame's address; a thread's name, if it has one; else all */
} PmBacktraceLine;

void pm_backtrace_line_parse(PmSpan whole, PmBacktraceLine *line);

/* Takes a terminal's colours and GDB's pager prompts out of a whole text. */
void pm_backtrace_remove_terminal_noise(char *text);
