#include "runtime/python/gil.h"

#include "runtime/python/objects.h"

PmPythonGil pm_python_gil_read(const PmPython *python, guint64 interpreter)
{
    const PmPythonLayout *layout = &python->layout;
    guint64 address = layout->minor < 12
                          ? python->runtime + layout->runtime.gil
                          : pm_python_word(python, interpreter + layout->interpreter.gil);
    PmPythonObject gil;
    if (!pm_python_object_read(python, address, &gil))
        return (PmPythonGil){0};
    gboolean is_locked = (gint32)pm_python_field(&gil, PM_PY_GIL_LOCKED) > 0;
    return (PmPythonGil){address, is_locked ? pm_python_field(&gil, PM_PY_GIL_LAST_HOLDER) : 0};
}
