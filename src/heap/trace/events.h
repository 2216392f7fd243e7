/* What a traced command does, in order and with its stacks named: from the ring, or from a stream.
 */
#pragma once

#include "profile/heap_trace.h"

/* Each comment lists what is set besides `trace` and `time`. */
typedef enum {
    PM_EVENT_BEGIN,    /* pid, parent_pid, text: the program, note */
    PM_EVENT_THREAD,   /* tid: a new thread, which may have the number of an earlier one */
    PM_EVENT_NAME,     /* tid, text */
    PM_EVENT_ALLOCATE, /* tid, address, size, stack; if sampled, also caller, live and peak */
    PM_EVENT_RELEASE,  /* tid, address; if sampled, also live and peak */
    PM_EVENT_RESIZING, /* tid, address. The thread's next ALLOCATE, RELEASE or KEEP ends it */
    PM_EVENT_KEEP,     /* tid */
    PM_EVENT_MAP,      /* as ALLOCATE */
    PM_EVENT_UNMAP,    /* tid, address, size */
    PM_EVENT_REMAP,    /* a MAP, if the thread's last UNMAP found anything */
    PM_EVENT_END,      /* ending, status */
    PM_EVENT_TOTALS,   /* only if sampled: live, peak, calls, frees, and size: all bytes so far */
    PM_EVENT_KINDS,
} PmEventKind;

typedef struct {
    PmEventKind kind;
    guint trace; /* from 1 */
    gint64 time; /* from the start of the run; those of two threads may be a little out of order */
    int tid;
    guint64 address, size;
    const PmStack *stack;
    gboolean is_by_chance; /* it stands for others that were not sampled */
    guint caller;          /* a number below PM_RING_CALLERS */
    guint64 live, peak;    /* bytes, after the event */
    union {
        struct {
            int pid, parent_pid;
            const char *text, *note; /* the pool's */
        };
        struct {
            PmEnding ending;
            int status;
        };
        struct {
            guint64 calls, frees;
        };
    };
} PmTraceEvent;

typedef struct PmEventSink PmEventSink;

struct PmEventSink {
    void (*take)(PmEventSink *sink, const PmTraceEvent *event);
    /* Called many times a second. After a failure, the trace ends and the command runs on. */
    gboolean (*flush)(PmEventSink *sink, GError **error);
    /* The stack of the block at `address`, if that was born before `time`. It is optional. */
    const PmStack *(*find_block)(PmEventSink *sink, guint trace, guint64 address, gint64 time);
};
