/* JavaScript functions, as their SharedFunctionInfo describes them. */
#pragma once

#include "runtime/v8/scripts.h"
#include "symbols/position.h"

/* An address alone does not tell a function from one that later takes its place. */
typedef struct {
    guint64 pointer;
    guint64 serial; /* the script's ID and the function's number in it; 0 if it is no function */
} PmV8Identity;

typedef struct {
    PmV8Identity identity;
    char *name;
    const PmV8Script *script; /* NULL for a builtin, or a function of C++ or WebAssembly */
    int start;                /* an offset in the script */
    GArray *positions;        /* of its bytecode; NULL until they are needed and found */
    guint64 data;             /* its bytecode or baseline code, as of the last look */
} PmV8Function;

typedef struct {
    PmV8Heap *heap;
    GHashTable *functions, *scripts; /* by PmV8Identity */
} PmV8Functions;

void pm_v8_functions_init(PmV8Functions *functions, PmV8Heap *heap);
void pm_v8_functions_deinit(PmV8Functions *functions);

/* Of the SharedFunctionInfo at `pointer`, or of the one that it wraps. It does not allocate. */
PmV8Identity pm_v8_function_identify(PmV8Heap *heap, guint64 pointer, gboolean is_alive);

/* NULL unless that function is there now. The result lasts as long as `functions`. */
PmV8Function *pm_v8_function_find(PmV8Functions *functions, PmV8Identity identity);

/* Reads its BytecodeArray. */
gboolean pm_v8_function_bytecode(PmV8Heap *heap, const PmV8Function *function,
                                 PmV8Object *bytecode);

/* The offset in the script for one in its bytecode, or -1. */
int pm_v8_function_source_offset(PmV8Heap *heap, PmV8Function *function, gint64 bytecode_offset);

/* Appends its PmPosition, with the line of `source_offset`, which may be -1. */
void pm_v8_function_append(const PmV8Function *function, int source_offset, GArray *positions);
