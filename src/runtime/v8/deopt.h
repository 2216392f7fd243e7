/*
 * DeoptimizationData. Optimised code ends in exits, each a call of the deoptimizer. A failed check
 * jumps to an eager one. A lazy one replaces a return address when the code becomes invalid. Each
 * has a translation, which describes the interpreter's frames at that point.
 */
#pragma once

#include "runtime/v8/heap.h"

typedef struct {
    PmV8Heap *heap;
    PmV8Object array;
    gint64 exits_start; /* an offset in the code */
    gint64 eager, lazy; /* how many exits; they are numbered in that order */
} PmV8Deopt;

typedef struct {
    int literal;         /* the function's index among the literals */
    int bytecode_offset; /* -1 at its entry */
} PmV8DeoptFrame;

gboolean pm_v8_deopt_read(PmV8Heap *heap, guint64 pointer, PmV8Deopt *deopt);

/* The number of the exit that holds this offset in the code, or -1. */
gint64 pm_v8_deopt_exit_at(const PmV8Deopt *deopt, gint64 offset);

/* In TurboFan's code, the offset of the return address that a lazy exit replaces; else -1. */
gint64 pm_v8_deopt_return_offset(const PmV8Deopt *deopt, gint64 exit);

/* 0 if it cannot be read. */
guint64 pm_v8_deopt_literal(const PmV8Deopt *deopt, int index);

/* The PmV8DeoptFrame of an exit, outermost first; or NULL. */
GArray *pm_v8_deopt_frames(const PmV8Deopt *deopt, gint64 exit);
