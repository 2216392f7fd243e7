/* The global interpreter lock. */
#pragma once

#include "runtime/python/detect.h"

typedef struct {
    guint64
        address;    /* of its `struct _gil_runtime_state`, which holds the futexes of its waiters */
    guint64 holder; /* a PyThreadState; 0 if the lock is free */
} PmPythonGil;

/*
 * That of a PyInterpreterState, which may have its own from 3.12 on. It does not allocate, and
 * gives zeros if it cannot be read. A capture has the holder's thread ID: see `holds_gil`.
 */
PmPythonGil pm_python_gil_read(const PmPython *python, guint64 interpreter);
