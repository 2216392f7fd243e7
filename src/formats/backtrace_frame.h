/* The function, file and module in a frame of a saved backtrace. */
#pragma once

#include "formats/backtrace_line.h"
#include "profile/stack.h"

/* Remembers frames by their text, which must stay as it is while this lives. */
typedef struct PmBacktraceFrames PmBacktraceFrames;

PmBacktraceFrames *pm_backtrace_frames_create(PmPool *pool);
void pm_backtrace_frames_destroy(PmBacktraceFrames *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmBacktraceFrames, pm_backtrace_frames_destroy)

typedef struct {
    const PmFrame *frame;
    const PmFrame *inlined; /* the same, as compiled into its caller */
    gboolean is_named;
} PmBacktraceFrame;

/* `line` has the frame's whole text. NULL if that is cut short, or no frame after all. */
const PmBacktraceFrame *pm_backtrace_frames_read(PmBacktraceFrames *frames,
                                                 const PmBacktraceLine *line);

/* Whether the text of a GDB frame goes as far as the end of the function's name. */
gboolean pm_backtrace_frame_has_name(PmSpan text);

/* Whether `next` is more of a GDB frame that has `text` so far. */
gboolean pm_backtrace_frame_continues(PmSpan text, PmSpan next);
