/* Puts Python frames among the native ones. */
#pragma once

#include "runtime/python/code.h"
#include "runtime/python/eval_loop.h"
#include "runtime/runtime.h"

typedef struct {
    const PmPython *python;
    PmSpace *space;
    const PmPythonCodes *codes;
    PmPythonColdPart cold;
} PmPythonMerger;

/*
 * `frames` are confirmed. A merged site's `address` is its code object, or 0, and its `detail` the
 * line. Returns FALSE if the eval loop is on the stack, and there are no frames.
 */
gboolean pm_python_merge(PmPythonMerger *merger, const PmPythonFrame *frames, guint count,
                         PmMerge *merge);
