/* What is copied in the stop: a thread's chain of frames. */
#pragma once

#include "runtime/python/code.h"
#include "runtime/python/thread_states.h"
#include "runtime/runtime.h"

enum { PM_PY_MAX_FRAMES = PM_MAX_STAGED_BYTES / sizeof(PmPythonFrame) - 1 };

/* Only `count` frames are kept with the thread. */
typedef struct {
    guint count;
    gboolean is_cut; /* frames are missing */
    gboolean holds_gil;
    PmPythonFrame frames[PM_PY_MAX_FRAMES]; /* leaf first */
} PmPythonStaged;

/* Under the rules of PmStager's `stage`. Returns how much of `staged` is in use. */
gsize pm_python_stage(PmPythonThreadStates *states, PmPythonCodes *codes,
                      const PmStagedThread *thread, PmPythonStaged *staged);
