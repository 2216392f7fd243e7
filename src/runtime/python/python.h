/* CPython behind the runtime interface. Its C code has unwind tables, so it needs no `step`. */
#pragma once

#include "runtime/python/detect.h"
#include "runtime/runtime.h"

extern const PmRuntimeType pm_python_runtime;

/* The `state` for those hooks. It begins with a copy of `python`. */
void *pm_python_open(PmSpace *space, const PmPython *python);
