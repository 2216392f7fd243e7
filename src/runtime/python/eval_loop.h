/* Tells the C frames of the eval loop, even in a stripped binary. */
#pragma once

#include "runtime/python/detect.h"

/* It starts as zeros. */
typedef struct {
    gboolean is_known;
    guint64 start; /* of `_PyEval_EvalFrameDefault.cold`; 0 if there is none */
} PmPythonColdPart;

/* `cold` may be NULL, to leave out the part that the compiler moved away. That takes a search. */
gboolean pm_python_is_eval_loop(const PmPython *python, PmSpace *space, PmPythonColdPart *cold,
                                guint64 address);
