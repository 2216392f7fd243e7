/* How V8's generated code uses the processor. */
#pragma once

#include <glib.h>

/* Registers are given by their DWARF numbers. */
typedef struct {
    int function;                          /* the callee, until its frame holds it */
    int bytecode, bytecode_offset;         /* the interpreter's, in a bytecode handler */
    guint eager_exit_size, lazy_exit_size; /* of a call of the deoptimizer */
} PmV8Abi;

extern const PmV8Abi pm_v8_abi;
