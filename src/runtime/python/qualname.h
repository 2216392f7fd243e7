/* Before 3.11, a code object has only a bare name. This finds the one that later versions have. */
#pragma once

#include "runtime/python/objects.h"

/*
 * What goes before the bare name, such as "Cart." or "". It searches the module whose dictionary is
 * `globals`, and returns NULL if the code is not found there.
 */
char *pm_python_qualname_prefix(const PmPython *python, const PmPythonObject *code,
                                guint64 globals);
