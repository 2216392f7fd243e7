#include "runtime/v8/deopt.h"

#include "arch/v8_abi.h"
#include "runtime/v8/vlq.h"

#include <string.h>

/* Indices in the array: the first, and those that are counted from the inlining positions. */
enum { TRANSLATIONS = 0 };
enum { EXITS_START = 1, EAGER_COUNT, LAZY_COUNT, FIRST_ENTRY };
enum { ENTRY_SIZE = 3, TRANSLATION_IN_ENTRY = 1, PC_IN_ENTRY = 2 };

/* The first opcodes are for interpreted frames, and the next for those of JavaScript's builtins. */
enum { INTERPRETED_OPCODES = 2, FRAME_OPCODES = 4, KEPT_OPERANDS = 3, MAX_OPERATIONS = 1 << 16 };

typedef struct {
    guint opcode;
    guint32 operands[KEPT_OPERANDS];
} Operation;

static gint64 read_number(const PmV8Deopt *deopt, gint64 index)
{
    return pm_v8_smi(pm_v8_read_element(deopt->heap, &deopt->array,
                                        deopt->heap->layout.deopt.inlinings + index));
}

gboolean pm_v8_deopt_read(PmV8Heap *heap, guint64 pointer, PmV8Deopt *deopt)
{
    deopt->heap = heap;
    if (!pm_v8_read(heap, pointer, &deopt->array))
        return FALSE;
    deopt->eager = read_number(deopt, EAGER_COUNT);
    deopt->lazy = read_number(deopt, LAZY_COUNT);
    deopt->exits_start =
        deopt->eager + deopt->lazy > 0 ? read_number(deopt, EXITS_START) : G_MAXINT;
    return deopt->eager >= 0 && deopt->lazy >= 0;
}

gint64 pm_v8_deopt_exit_at(const PmV8Deopt *deopt, gint64 offset)
{
    gint64 past_start = offset - deopt->exits_start;
    gint64 past_eager = past_start - deopt->eager * pm_v8_abi.eager_exit_size;
    if (past_eager < 0)
        return past_start < 0 ? -1 : past_start / pm_v8_abi.eager_exit_size;
    gint64 lazy = past_eager / pm_v8_abi.lazy_exit_size;
    return lazy < deopt->lazy ? deopt->eager + lazy : -1;
}

gint64 pm_v8_deopt_return_offset(const PmV8Deopt *deopt, gint64 exit)
{
    gint64 offset = read_number(deopt, FIRST_ENTRY + exit * ENTRY_SIZE + PC_IN_ENTRY);
    return exit >= deopt->eager && offset > 0 && offset <= deopt->exits_start ? offset : -1;
}

guint64 pm_v8_deopt_literal(const PmV8Deopt *deopt, int index)
{
    PmV8Heap *heap = deopt->heap;
    PmV8Object literals;
    guint64 pointer = pm_v8_read_element(heap, &deopt->array, heap->layout.deopt.literals);
    return pm_v8_read(heap, pointer, &literals) ? pm_v8_read_element(heap, &literals, index) : 0;
}

/* The last opcode repeats operations of an earlier translation. Higher bytes are short for it. */
static gboolean take_operation(const char *counts, PmV8Cursor *cursor, Operation *operation)
{
    guint opcodes = (guint)strlen(counts);
    if (cursor->at >= cursor->size || opcodes == 0)
        return FALSE;
    guint opcode = cursor->bytes[cursor->at++];
    if (opcode >= opcodes) {
        *operation = (Operation){opcodes - 1, {opcode - opcodes}};
        return TRUE;
    }
    *operation = (Operation){opcode};
    for (int i = 0; i < counts[opcode] - '0'; i++) {
        guint64 operand;
        if (!pm_v8_take_number(cursor, &operand))
            return FALSE;
        if (i < KEPT_OPERANDS)
            operation->operands[i] = (guint32)operand;
    }
    return TRUE;
}

static int with_sign(guint32 operand)
{
    return operand & 1 ? -(int)(operand >> 1) : (int)(operand >> 1);
}

/*
 * A translation begins with how far back its basis is, and its numbers of frames. What it repeats
 * is at the same place in the basis, so the two are read in step.
 */
static gboolean translate(const char *counts, GBytes *bytes, gsize start, GArray *frames)
{
    PmV8Cursor own = pm_v8_cursor(bytes, start);
    Operation operation, of_basis;
    if (!take_operation(counts, &own, &operation))
        return FALSE;
    PmV8Cursor basis = pm_v8_cursor(bytes, start - operation.operands[0]);
    gboolean has_basis = take_operation(counts, &basis, &of_basis);
    int missing = with_sign(operation.operands[2]);
    for (guint32 i = 0, repeats = 0; missing > 0 && i < MAX_OPERATIONS; i++) {
        has_basis = has_basis && take_operation(counts, &basis, &of_basis);
        if (repeats == 0 && !take_operation(counts, &own, &operation))
            return FALSE;
        if (repeats == 0 && operation.opcode == strlen(counts) - 1)
            repeats = operation.operands[0];
        if (repeats > 0 && !has_basis)
            return FALSE;
        const Operation *next = repeats > 0 ? &of_basis : &operation;
        repeats -= repeats > 0;
        missing -= next->opcode < FRAME_OPCODES;
        PmV8DeoptFrame frame = {with_sign(next->operands[1]), with_sign(next->operands[0])};
        if (next->opcode < INTERPRETED_OPCODES)
            g_array_append_val(frames, frame);
    }
    return missing == 0 && frames->len > 0;
}

GArray *pm_v8_deopt_frames(const PmV8Deopt *deopt, gint64 exit)
{
    PmV8Heap *heap = deopt->heap;
    if (exit < 0 || exit >= deopt->eager + deopt->lazy)
        return NULL;
    gint64 start = read_number(deopt, FIRST_ENTRY + exit * ENTRY_SIZE + TRANSLATION_IN_ENTRY);
    g_autoptr(GBytes) bytes =
        pm_v8_read_bytes(heap, pm_v8_read_element(heap, &deopt->array, TRANSLATIONS));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(PmV8DeoptFrame));
    return bytes && translate(heap->layout.operand_counts, bytes, (gsize)start, frames)
               ? g_steal_pointer(&frames)
               : NULL;
}
