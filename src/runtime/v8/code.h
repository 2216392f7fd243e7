/* The machine code that V8 compiles: whose it is, and what is inlined at each address. */
#pragma once

#include "proc/maps.h"
#include "runtime/v8/functions.h"

typedef enum {
    PM_V8_CODE_OTHER, /* a stub, a regular expression, or a copy of the interpreter's entry */
    PM_V8_CODE_BASELINE,
    PM_V8_CODE_MAGLEV,
    PM_V8_CODE_TURBOFAN,
} PmV8CodeKind;

/* What tells one Code object from any that takes its place. */
typedef struct {
    guint64 pointer, start, size, kind;
    guint64 data, table; /* its DeoptimizationData or bytecode, and its encoded table */
    guint64 shared, id;  /* of optimised code: the function, and the compilation's number */
} PmV8CodeHeader;

typedef struct {
    PmV8CodeHeader header;
    guint64 checked_in; /* a round */
    /* From its first use on. */
    PmV8Function *owner;
    GArray *table;      /* PmV8Row: of bytecodes, safepoints or positions, by its kind */
    GBytes *inlinings;  /* of optimised code */
    GHashTable *places; /* likewise: what has been found at its offsets */
} PmV8Code;

typedef struct {
    PmV8Functions *functions;
    GTree *by_start;
    guint64 round; /* raise it whenever the process may have run */
} PmV8Codes;

void pm_v8_codes_init(PmV8Codes *codes, PmV8Functions *functions);
void pm_v8_codes_deinit(PmV8Codes *codes);

/* The code that holds `address` in `mapping` now, or NULL. It lasts until the next call. */
PmV8Code *pm_v8_code_find(PmV8Codes *codes, const PmMapping *mapping, guint64 address);

/* Whether it was compiled from `function`, which has just been found. */
gboolean pm_v8_code_is_of(const PmV8Heap *heap, const PmV8Code *code, const PmV8Function *function);

typedef enum {
    PM_V8_PC_NEXT,             /* the next instruction */
    PM_V8_PC_RETURN,           /* a return address, which V8 may have pointed at a lazy exit */
    PM_V8_PC_RETURN_UNCHANGED, /* one that it cannot have, since the callee has no frame */
} PmV8PcKind;

/*
 * Appends a PmPosition for each inlined call at `pc`, innermost first, and then one for `function`,
 * whose code it must be. It appends nothing on failure.
 */
gboolean pm_v8_code_describe(PmV8Codes *codes, PmV8Code *code, PmV8Function *function, guint64 pc,
                             PmV8PcKind kind, GArray *positions);
