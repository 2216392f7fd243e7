/* Finds a thread's PyThreadState, by its pthread_t. It has one for each interpreter that it is in.
 */
#pragma once

#include "runtime/python/detect.h"

enum { PM_PY_STATES_PER_THREAD = 4 };

typedef struct {
    guint64 address, interpreter;
    guint64 frame; /* what the layout's `thread.frame` holds */
} PmPythonThreadState;

/* A list that is made between stops, so that a stop need not walk the interpreter's. */
typedef struct {
    const PmPython *python;
    GArray *known;
    gboolean is_stale; /* set it to have the next update walk all */
    gboolean has_subinterpreters;
} PmPythonThreadStates;

void pm_python_thread_states_init(PmPythonThreadStates *states, const PmPython *python);
void pm_python_thread_states_deinit(PmPythonThreadStates *states);
void pm_python_thread_states_update(PmPythonThreadStates *states);

/* For use in a stop. Returns how many it found, those of the newest interpreter first. */
guint pm_python_thread_states_find(PmPythonThreadStates *states, guint64 thread_pointer,
                                   PmPythonThreadState found[PM_PY_STATES_PER_THREAD]);
