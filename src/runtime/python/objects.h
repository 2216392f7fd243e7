/* Reads CPython's basic objects. Only the functions that return memory allocate. */
#pragma once

#include "runtime/python/detect.h"

#include <string.h>

/* The beginning of an object. */
typedef struct {
    guint64 address;
    gsize size; /* how much could be read */
    guint8 bytes[PM_PY_STRUCT_BYTES];
} PmPythonObject;

/* Fails if not even its type could be read. */
gboolean pm_python_object_read(const PmPython *python, guint64 address, PmPythonObject *object);

/* Reads each from its `address`, with few system calls. */
void pm_python_objects_read(const PmPython *python, PmPythonObject *objects, guint count);

/* A field that was not read is 0. */
static inline guint64 pm_python_field(const PmPythonObject *object, gsize offset)
{
    guint64 word = 0;
    if (offset < object->size)
        memcpy(&word, object->bytes + offset, MIN(sizeof word, object->size - offset));
    return word;
}

/* Likewise 0 if it cannot be read. */
guint64 pm_python_word(const PmPython *python, guint64 address);

/* Whether it has references. A freed object keeps most of its fields. */
gboolean pm_python_object_is_alive(const PmPythonObject *object);

/* The characters of a str that are within `str->bytes`; NULL if it is no plain str. */
const guint8 *pm_python_str_head(const PmPython *python, const PmPythonObject *str, gsize *size);

/* In UTF-8, and cut at PM_MAX_NAME characters; NULL if it is no plain str. */
char *pm_python_str_text(const PmPython *python, const PmPythonObject *str);
char *pm_python_str_read(const PmPython *python, guint64 address);

/* NULL if it cannot be read, or is longer than `limit`. */
GBytes *pm_python_bytes_read(const PmPython *python, guint64 address, gsize limit);
