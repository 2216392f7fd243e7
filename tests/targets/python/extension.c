/* A C extension, for the stable ABI of every version. */
#define Py_LIMITED_API 0x03090000
#include <Python.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_long parked;

/* Calls a function. */
static PyObject *extension_call(PyObject *module, PyObject *function)
{
    (void)module;
    PyObject *result = PyObject_CallNoArgs(function);
    __asm__ volatile(""); /* no tail call */
    return result;
}

/* Sleeps for good, without the GIL. */
static PyObject *extension_park(PyObject *module, PyObject *none)
{
    (void)module, (void)none;
    PyEval_SaveThread();
    parked++;
    for (;;)
        pause();
    return NULL;
}

static PyObject *extension_parked(PyObject *module, PyObject *none)
{
    (void)module, (void)none;
    return PyLong_FromLong(parked);
}

/* Sleeps for good, with it. */
static PyObject *extension_hold(PyObject *module, PyObject *none)
{
    (void)module, (void)none;
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
    return NULL;
}

PyMODINIT_FUNC PyInit_extension(void)
{
    static PyMethodDef methods[] = {{"call", extension_call, METH_O},
                                    {"park", extension_park, METH_NOARGS},
                                    {"parked", extension_parked, METH_NOARGS},
                                    {"hold", extension_hold, METH_NOARGS},
                                    {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};
    return PyModule_Create(&module);
}
