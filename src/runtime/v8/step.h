/* Crosses the frames of V8's builtins and compiled code, which have no unwind tables. */
#pragma once

#include "runtime/runtime.h"
#include "runtime/v8/builtins.h"
#include "runtime/v8/code.h"

/* The `detail` of a site that was crossed is its frame pointer, with these added. */
enum {
    PM_V8_FRAMELESS = 1,   /* there is no frame pointer in it: the frame is not built, or is gone */
    PM_V8_INTERRUPTED = 2, /* its address is of the next instruction, and not within a call */
    PM_V8_CALLS_FRAMELESS = 4,
    PM_V8_SITE_FLAGS = 7,
};

/* As the `step` of a runtime. */
PmStep pm_v8_step(PmV8Builtins *builtins, PmV8Codes *codes, const PmWalkedFrame *frame,
                  PmRegisters *caller);
