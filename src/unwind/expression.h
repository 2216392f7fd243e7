/* Evaluates the DWARF expressions of unwind tables. */
#pragma once

#include "arch/arch.h"

#include <elfutils/libdw.h>

typedef struct {
    const PmRegisters *registers;
    const PmMemory *stack;
    guint64 cfa;
} PmExpressionInput;

/* Fails if a register or a word that it needs is not known. DW_OP_stack_value is passed over. */
gboolean pm_expression_evaluate(const Dwarf_Op *ops, gsize count, const PmExpressionInput *input,
                                guint64 *result);
