/*
 * V8's embedded builtins: the interpreter, its stubs, and much of JavaScript's library. They are
 * one block of the binary that has no unwind tables. An isolate may run a copy of the block.
 */
#pragma once

#include "base/ranges.h"
#include "symbols/space.h"

typedef struct {
    PmSpace *space;
    PmRange range; /* in the process, as the loader mapped it */
    /* The anonymous mapping that was looked at last, and what it is a copy of; else 0. */
    guint64 copy, original;
} PmV8Builtins;

/* FALSE if `module` has no such block. */
gboolean pm_v8_builtins_find(PmV8Builtins *builtins, PmSpace *space, const PmModule *module);

/* Where in `range` the instruction at `address` is, or is a copy of; 0 if it is in no builtin. */
guint64 pm_v8_builtins_locate(PmV8Builtins *builtins, guint64 address);
