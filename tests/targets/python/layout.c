/* Checks the reader's offsets against the headers of one version. It is linked with layout.c. */
#define Py_BUILD_CORE 1
#include "runtime/python/layout.h"

#include <Python.h>
#undef HAVE_STD_ATOMIC /* clang-tidy would get GCC's <stdatomic.h> */
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define CHECK(offset, type, field) g_assert_cmpuint(offset, ==, offsetof(type, field))

static void check_constants(const PmPythonLayout *layout)
{
    CHECK(PM_PY_OB_TYPE, PyObject, ob_type);
    CHECK(PM_PY_OB_SIZE, PyVarObject, ob_size);
    CHECK(PM_PY_OB_SIZE, PyASCIIObject, length);
    CHECK(PM_PY_BYTES_DATA, PyBytesObject, ob_sval);
    CHECK(PM_PY_STR_STATE, PyASCIIObject, state);
    CHECK(PM_PY_TP_BASICSIZE, PyTypeObject, tp_basicsize);
    CHECK(PM_PY_GIL_LAST_HOLDER, struct _gil_runtime_state, last_holder);
    CHECK(PM_PY_GIL_LOCKED, struct _gil_runtime_state, locked);
    g_assert_cmpuint(layout->ascii_size, ==, sizeof(PyASCIIObject));
#if PY_MINOR_VERSION >= 12
    g_assert_cmpuint(PM_PY_OWNED_BY_C, ==, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
}

static void check_threads(const PmPythonLayout *layout)
{
    CHECK(layout->runtime.interpreters, _PyRuntimeState, interpreters.head);
    CHECK(layout->interpreter.next, PyInterpreterState, next);
    CHECK(layout->thread.next, PyThreadState, next);
    CHECK(layout->thread.thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION < 12
    CHECK(layout->runtime.gil, _PyRuntimeState, ceval.gil);
#else
    CHECK(layout->interpreter.gil, PyInterpreterState, ceval.gil);
#endif
#if PY_MINOR_VERSION < 11
    CHECK(layout->interpreter.threads, PyInterpreterState, tstate_head);
    CHECK(layout->thread.frame, PyThreadState, frame);
#elif PY_MINOR_VERSION < 13
    CHECK(layout->interpreter.threads, PyInterpreterState, threads.head);
    CHECK(layout->thread.frame, PyThreadState, cframe);
    CHECK(layout->cframe.current_frame, _PyCFrame, current_frame);
    CHECK(layout->cframe.previous, _PyCFrame, previous);
#else
    CHECK(layout->interpreter.threads, PyInterpreterState, threads.head);
    CHECK(layout->thread.frame, PyThreadState, current_frame);
#endif
}

#if PY_MINOR_VERSION < 11
static void check_frames(const PmPythonLayout *layout)
{
    CHECK(layout->frame.previous, PyFrameObject, f_back);
    CHECK(layout->frame.code, PyFrameObject, f_code);
    CHECK(layout->frame.instruction, PyFrameObject, f_lasti);
    CHECK(layout->frame.globals, PyFrameObject, f_globals);
    CHECK(layout->code.name, PyCodeObject, co_name);
#if PY_MINOR_VERSION == 9
    CHECK(layout->code.line_table, PyCodeObject, co_lnotab);
#else
    CHECK(layout->code.line_table, PyCodeObject, co_linetable);
#endif
    CHECK(layout->function.code, PyFunctionObject, func_code);
    CHECK(layout->function.globals, PyFunctionObject, func_globals);
    CHECK(layout->function.closure, PyFunctionObject, func_closure);
    CHECK(layout->function.dict, PyFunctionObject, func_dict);
    CHECK(layout->function.qualname, PyFunctionObject, func_qualname);
    CHECK(layout->class_qualname, PyHeapTypeObject, ht_qualname);
    CHECK(PM_PY_CO_FLAGS, PyCodeObject, co_flags);
    CHECK(PM_PY_CO_CONSTS, PyCodeObject, co_consts);
    CHECK(PM_PY_TUPLE_ITEMS, PyTupleObject, ob_item);
    CHECK(PM_PY_CELL_CONTENT, PyCellObject, ob_ref);
    CHECK(PM_PY_TP_CALL, PyTypeObject, tp_call);
    CHECK(PM_PY_TP_DESCR_GET, PyTypeObject, tp_descr_get);
    CHECK(PM_PY_TP_FLAGS, PyTypeObject, tp_flags);
    CHECK(PM_PY_TP_DICT, PyTypeObject, tp_dict);
    CHECK(PM_PY_TP_DICTOFFSET, PyTypeObject, tp_dictoffset);
    CHECK(PM_PY_DICT_KEYS, PyDictObject, ma_keys);
    CHECK(PM_PY_DICT_VALUES, PyDictObject, ma_values);
}
#else
static void check_frames(const PmPythonLayout *layout)
{
    CHECK(layout->frame.previous, _PyInterpreterFrame, previous);
#if PY_MINOR_VERSION < 13
    CHECK(layout->frame.code, _PyInterpreterFrame, f_code);
    CHECK(layout->frame.instruction, _PyInterpreterFrame, prev_instr);
#else
    CHECK(layout->frame.code, _PyInterpreterFrame, f_executable);
    CHECK(layout->frame.instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION == 11
    CHECK(layout->frame.entry, _PyInterpreterFrame, is_entry);
#else
    CHECK(layout->frame.entry, _PyInterpreterFrame, owner);
#endif
    CHECK(layout->code.name, PyCodeObject, co_qualname);
    CHECK(layout->code.line_table, PyCodeObject, co_linetable);
    CHECK(layout->code.instructions, PyCodeObject, co_code_adaptive);
}
#endif

int main(void)
{
    PmPythonLayout layout;
    g_assert_true(pm_python_layout_find(PY_MINOR_VERSION, (const guint8 *)&_PyRuntime, &layout));
    check_constants(&layout);
    check_threads(&layout);
    check_frames(&layout);
    CHECK(layout.code.filename, PyCodeObject, co_filename);
    CHECK(layout.code.first_line, PyCodeObject, co_firstlineno);
    return 0;
}
