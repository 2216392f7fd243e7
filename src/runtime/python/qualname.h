/* Before 3.11, a code object has only a bare name. This finds the one that later versions have. */
#pragma once

#include "runtime/python/objects.h"

/* Searches the module whose dictionary is `globals`. NULL if the code is not found there. */
char *pm_python_qualname_find(const PmPython *python, const PmPythonObject *code, guint64 globals);
