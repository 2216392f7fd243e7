/* Finds CPython in a process, by what it exports to its extensions. */
#pragma once

#include "base/ranges.h"
#include "runtime/python/layout.h"
#include "symbols/space.h"

/* Addresses are the process's. */
typedef struct {
    const PmProcess *process;
    PmPythonLayout layout;
    guint64 runtime; /* _PyRuntime */
    guint64 code_type;
    guint64 function_type, dict_type; /* before 3.11 */
    PmRange eval_loop;                /* _PyEval_EvalFrameDefault */
    gboolean shares_binary; /* it is linked into a program that has C functions of its own */
} PmPython;

/* On failure, sets `*unread` as PmRuntimeType's `recognise` does. */
gboolean pm_python_detect(PmSpace *space, PmPython *python, char **unread);
