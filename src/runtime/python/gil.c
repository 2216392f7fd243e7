#include "runtime/python/gil.h"

#include "runtime/python/objects.h"

#include <pthread.h>

enum { MAX_INTERPRETERS = 64, HEAD_BYTES = 32 };

static guint64 gil_of(const PmPython *python, guint64 interpreter)
{
    const PmPythonLayout *layout = &python->layout;
    return layout->runtime.gil != 0 ? python->runtime + layout->runtime.gil
                                    : pm_python_word(python, interpreter + layout->interpreter.gil);
}

guint64 pm_python_gil_holder_in(const void *bytes)
{
    guint64 last_holder;
    gint32 locked;
    memcpy(&last_holder, (const char *)bytes + PM_PY_GIL_LAST_HOLDER, sizeof last_holder);
    memcpy(&locked, (const char *)bytes + PM_PY_GIL_LOCKED, sizeof locked);
    return locked > 0 ? last_holder : 0;
}

guint64 pm_python_gil_holder(const PmPython *python, guint64 interpreter)
{
    guint8 bytes[HEAD_BYTES];
    return pm_memory_read(&python->process->memory, gil_of(python, interpreter), bytes,
                          sizeof bytes)
               ? pm_python_gil_holder_in(bytes)
               : 0;
}

/* After its head come a condition and a mutex to take it, and the same to hand it over. */
guint64 pm_python_gil_around(const PmPython *python, guint64 futex)
{
    const gsize size = HEAD_BYTES + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));
    const PmPythonLayout *layout = &python->layout;
    if (layout->runtime.gil != 0)
        return futex - gil_of(python, 0) < size ? gil_of(python, 0) : 0;
    guint64 interpreter = pm_python_word(python, python->runtime + layout->runtime.interpreters);
    for (int i = 0; interpreter != 0 && i < MAX_INTERPRETERS; i++) {
        guint64 gil = gil_of(python, interpreter);
        if (futex - gil < size)
            return gil;
        interpreter = pm_python_word(python, interpreter + layout->interpreter.next);
    }
    return 0;
}
