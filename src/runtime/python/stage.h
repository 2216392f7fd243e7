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

enum { PM_PY_CALLER_HINTS = 4096, PM_PY_PREFETCHED_FRAMES = 96 };

/* What is kept from stop to stop. */
typedef struct {
    PmPythonThreadStates threads;
    PmPythonCodes *codes;
    /* Before 3.11: by the hash of a frame's address, the caller that it last had. */
    guint64 callers[PM_PY_CALLER_HINTS];
    PmPythonObject prefetched[PM_PY_PREFETCHED_FRAMES];
} PmPythonStager;

/* `python` must outlive the stager. */
void pm_python_stager_init(PmPythonStager *stager, const PmPython *python);
void pm_python_stager_deinit(PmPythonStager *stager);

/* Under the rules of PmStager's `stage`. Returns how much of `staged` is in use. */
gsize pm_python_stage(PmPythonStager *stager, const PmStagedThread *thread, PmPythonStaged *staged);
