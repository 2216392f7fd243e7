/* The global interpreter lock. An interpreter may have its own from 3.12 on. */
#pragma once

#include "runtime/python/detect.h"

/* Each gives a PyThreadState, or 0 if the lock is free. Neither allocates. */
guint64 pm_python_gil_holder(const PmPython *python, guint64 interpreter);

/* `bytes` are the first 32 of a `struct _gil_runtime_state`. */
guint64 pm_python_gil_holder_in(const void *bytes);

/* The address of that struct, if `futex` is in its mutex or its condition; else 0. */
guint64 pm_python_gil_around(const PmPython *python, guint64 futex);
