/* The template interpreter: generated code, in codelets that never change. */
#pragma once

#include "arch/hotspot_frames.h"
#include "base/ranges.h"
#include "runtime/hotspot/layout.h"

typedef struct {
    const PmHotspotVm *vm;
    PmRange range;
    guint8 *code; /* it and the table are read when they are first needed */
    GArray *codelets;
} PmHotspotInterpreter;

gboolean pm_hotspot_interpreter_init(PmHotspotInterpreter *interpreter, const PmHotspotVm *vm);
void pm_hotspot_interpreter_deinit(PmHotspotInterpreter *interpreter);

static inline gboolean pm_hotspot_interpreter_holds(const PmHotspotInterpreter *interpreter,
                                                    guint64 pc)
{
    return pc >= interpreter->range.start && pc < interpreter->range.end;
}

gboolean pm_hotspot_interpreter_find(PmHotspotInterpreter *interpreter, guint64 pc,
                                     PmHotspotCodelet *codelet, gboolean *handles_exceptions);
