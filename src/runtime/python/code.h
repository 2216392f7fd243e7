/*
 * The names and lines of code objects, cached by address.
 *
 * A code object can be freed as soon as its thread runs on, and the next often takes its address,
 * as do its strings. So each has a fingerprint, of its fields and of the text of its name. It is
 * taken in the stop, and a name is used only if it comes with the same.
 */
#pragma once

#include "runtime/python/objects.h"

/* A frame, as it was in the stop. */
typedef struct {
    guint64 code;        /* 0 if the frame could not be read */
    guint64 fingerprint; /* 0 if the code was not alive */
    union {
        guint64 anchor;  /* from 3.11 on: an address in the C frame of the eval loop that runs it */
        guint64 globals; /* before */
    };
    gint32 offset;       /* in bytes, into the bytecode; negative before its first instruction */
    gboolean is_assumed; /* the fingerprint is the cache's, and must be checked afterwards */
} PmPythonFrame;

typedef struct {
    char *name, *file; /* the file may be NULL */
    gboolean is_shim;  /* the interpreter's own, which no traceback shows */
} PmPythonCode;

typedef struct PmPythonCodes PmPythonCodes;

/* `python` must outlive the result. */
PmPythonCodes *pm_python_codes_create(const PmPython *python);
void pm_python_codes_destroy(PmPythonCodes *codes);

/* In the stop: sets the frames' fingerprints. It does not read code that has long been the same. */
void pm_python_codes_stage(PmPythonCodes *codes, PmPythonFrame *frames, guint count);

/* Afterwards: caches the code of one stack, and clears `code` where that cannot be confirmed. */
void pm_python_codes_confirm(PmPythonCodes *codes, PmPythonFrame *frames, guint count);

/* For the code of the stack that was last confirmed. NULL for 0. */
const PmPythonCode *pm_python_codes_find(const PmPythonCodes *codes, guint64 address);

/* 0 if it is not known. */
int pm_python_code_line(const PmPython *python, const PmPythonCode *code, gint32 offset);
