/* The function, file and module in a frame of a saved backtrace. */
#pragma once

#include "formats/backtrace_line.h"
#include "profile/stack.h"

/* Remembers frames by their text, which must stay as it is while this lives. */
GHashTable *pm_backtrace_frames_create(void);

typedef struct {
    const PmFrame *frame;
    const PmFrame *inlined; /* the same, as compiled into its caller */
    gboolean is_named;
} PmBacktraceFrame;

/* `line` has the frame's whole text. NULL if that is cut short, or no frame after all. */
const PmBacktraceFrame *pm_backtrace_frames_read(GHashTable *frames, const PmBacktraceLine *line,
                                                 PmPool *pool);

/* Whether the text of a GDB frame goes as far as the end of the function's name. */
gboolean pm_backtrace_frame_has_name(PmSpan text);

/* Whether `next` is more of a GDB frame that has `text` so far. */
gboolean pm_backtrace_frame_continues(PmSpan text, PmSpan next);
