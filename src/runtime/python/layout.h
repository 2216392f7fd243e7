/* Where CPython keeps the fields that are read. Offsets are in bytes, for 64-bit builds. */
#pragma once

#include <glib.h>

/* The same in all versions. tests/targets/python/layout.c checks this file against the headers. */
enum {
    PM_PY_OB_TYPE = 8,
    PM_PY_OB_SIZE = 16, /* also the length of a str */
    PM_PY_BYTES_DATA = 32,
    PM_PY_STR_STATE = 32,
    PM_PY_TP_BASICSIZE = 32,
    PM_PY_GIL_LAST_HOLDER = 8,
    PM_PY_GIL_LOCKED = 16,
    PM_PY_OWNED_BY_C = 3, /* from 3.12 on, the least `owner` of a frame that only marks an entry */
};

/* Read only in 3.9 and 3.10, to find qualified names. */
enum {
    PM_PY_CO_FLAGS = 36,
    PM_PY_CO_CONSTS = 56,
    PM_PY_TUPLE_ITEMS = 24,
    PM_PY_CELL_CONTENT = 16,
    PM_PY_TP_CALL = 128,
    PM_PY_TP_FLAGS = 168,
    PM_PY_TP_DICT = 264,
    PM_PY_TP_DESCR_GET = 272,
    PM_PY_TP_DICTOFFSET = 288,
    PM_PY_DICT_KEYS = 32,
    PM_PY_DICT_VALUES = 40,
};

/* Every field of a thread state, frame or code object that a layout names ends within this. */
enum { PM_PY_STRUCT_BYTES = 256 };

/* In `_PyRuntime`, from 3.13 on. */
enum { PM_PY_DEBUG_OFFSETS_BYTES = 1024 };

typedef struct {
    guint minor; /* of Python 3 */
    struct {
        guint interpreters, gil; /* the GIL is here before 3.12 */
    } runtime;
    struct {
        guint next, threads, gil; /* from 3.12 on, it points to its GIL */
    } interpreter;
    struct {
        guint next, thread_id, frame; /* in 3.11 and 3.12, `frame` points to a _PyCFrame */
    } thread;
    struct {
        guint current_frame, previous;
    } cframe;
    struct {
        guint previous, code;
        guint instruction; /* an index before 3.11, and then a pointer */
        guint entry;       /* `is_entry` in 3.11, and then `owner` */
        guint globals;     /* before 3.11 */
    } frame;
    struct {
        guint name; /* the qualified one from 3.11 on */
        guint filename, first_line, line_table;
        guint instructions; /* from 3.11 on */
    } code;
    guint ascii_size; /* of a str's header */
    struct {
        guint code, globals, closure, dict, qualname;
    } function; /* before 3.11, as is the next */
    guint class_qualname;
} PmPythonLayout;

/*
 * Fails for a version that is not known. From 3.13 on it takes the offsets from `debug_offsets`,
 * the interpreter's own table, and fails if that makes no sense.
 */
gboolean pm_python_layout_find(guint minor, const guint8 debug_offsets[PM_PY_DEBUG_OFFSETS_BYTES],
                               PmPythonLayout *layout);

/* FALSE also if that is no such table. */
gboolean pm_python_is_free_threaded(const guint8 debug_offsets[PM_PY_DEBUG_OFFSETS_BYTES]);
