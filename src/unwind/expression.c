#include "unwind/expression.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 16 };

typedef struct {
    guint64 value[MAX_OPERANDS];
    int depth;
} Operands;

static gboolean push(Operands *operands, guint64 value)
{
    if (operands->depth == MAX_OPERANDS)
        return FALSE;
    operands->value[operands->depth++] = value;
    return TRUE;
}

static gboolean push_register(Operands *operands, const PmRegisters *registers, guint64 number,
                              guint64 offset)
{
    /* In x86-64's PLT rule, the return address column stands for the instruction pointer. */
    if (pm_arch.link < 0 && number == (guint64)pm_arch.register_count - 1)
        return push(operands, registers->pc + offset);
    return pm_register_known(registers, number) &&
           push(operands, registers->value[number] + offset);
}

static gboolean combine(Operands *operands, guint atom)
{
    if (operands->depth < 2)
        return FALSE;
    guint64 b = operands->value[--operands->depth], a = operands->value[--operands->depth];
    switch (atom) {
    case DW_OP_plus:
        return push(operands, a + b);
    case DW_OP_minus:
        return push(operands, a - b);
    case DW_OP_mul:
        return push(operands, a * b);
    case DW_OP_and:
        return push(operands, a & b);
    case DW_OP_or:
        return push(operands, a | b);
    case DW_OP_shl:
        return b < 64 && push(operands, a << b);
    case DW_OP_shr:
        return b < 64 && push(operands, a >> b);
    case DW_OP_ge:
        return push(operands, (gint64)a >= (gint64)b);
    default:
        return FALSE;
    }
}

static gboolean transform_top(Operands *operands, const Dwarf_Op *op, const PmMemory *stack)
{
    if (operands->depth == 0)
        return FALSE;
    guint64 *top = &operands->value[operands->depth - 1];
    switch (op->atom) {
    case DW_OP_plus_uconst:
        *top += op->number;
        return TRUE;
    case DW_OP_deref:
        return pm_memory_read(stack, *top, top, sizeof *top);
    case DW_OP_dup:
        return push(operands, *top);
    case DW_OP_drop:
        operands->depth--;
        return TRUE;
    case DW_OP_stack_value:
        return TRUE;
    default:
        return combine(operands, op->atom);
    }
}

static gboolean execute(Operands *operands, const Dwarf_Op *op, const PmExpressionInput *input)
{
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(operands, input->cfa);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(operands, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(operands, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(operands, input->registers, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
        return push_register(operands, input->registers, op->number, op->number2);
    case DW_OP_regx:
        return push_register(operands, input->registers, op->number, 0);
    default:
        return transform_top(operands, op, input->stack);
    }
}

gboolean pm_expression_evaluate(const Dwarf_Op *ops, gsize count, const PmExpressionInput *input,
                                guint64 *result)
{
    Operands operands;
    operands.depth = 0;
    for (gsize i = 0; i < count; i++)
        if (!execute(&operands, &ops[i], input))
            return FALSE;
    if (operands.depth == 0)
        return FALSE;
    *result = operands.value[operands.depth - 1];
    return TRUE;
}
