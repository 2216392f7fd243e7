#include "runtime/v8/positions.h"

#include "runtime/v8/vlq.h"

const PmV8Row *pm_v8_table_find(const GArray *table, gint64 offset)
{
    const PmV8Row *rows = (const PmV8Row *)table->data;
    guint low = 0, high = table->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (rows[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &rows[low - 1] : NULL;
}

/*
 * Each row is two differences in zigzag form. The sign of the first only marks a statement. The
 * offset counts from -1, which stands for the function's entry.
 */
GArray *pm_v8_table_of_positions(GBytes *encoded)
{
    GArray *table = g_array_new(FALSE, FALSE, sizeof(PmV8Row));
    PmV8Cursor cursor = pm_v8_cursor(encoded, 0);
    PmV8Row row = {-1};
    for (guint64 step, move;
         pm_v8_take_number(&cursor, &step) && pm_v8_take_number(&cursor, &move);) {
        row.offset += (guint32)(step >> 1);
        row.value += (move >> 1) ^ -(move & 1);
        g_array_append_val(table, row);
    }
    return table;
}

/* With its prefix, if it has one; 0 if it is not known. */
static gsize bytecode_size(const PmV8Layout *layout, const PmV8Cursor *code)
{
    enum { PREFIXES = 4 }; /* Wide and ExtraWide, and the debugger's forms of them */
    guint8 first = code->bytes[code->at];
    if (first >= PREFIXES)
        return layout->bytecode_sizes[0][first];
    gsize size = code->at + 1 < code->size
                     ? layout->bytecode_sizes[1 + first % 2][code->bytes[code->at + 1]]
                     : 0;
    return size > 0 ? 1 + size : 0;
}

/* It has the size of the prologue, and then that of the machine code for each bytecode. */
GArray *pm_v8_table_of_bytecodes(const PmV8Layout *layout, GBytes *encoded, GBytes *bytecode)
{
    GArray *table = g_array_new(FALSE, FALSE, sizeof(PmV8Row));
    PmV8Cursor sizes = pm_v8_cursor(encoded, 0), code = pm_v8_cursor(bytecode, 0);
    PmV8Row row = {0};
    for (guint64 size; code.at < code.size && pm_v8_take_number(&sizes, &size);) {
        row = (PmV8Row){row.offset + (guint32)size, code.at};
        g_array_append_val(table, row);
        gsize length = bytecode_size(layout, &code);
        if (length == 0)
            break;
        code.at += length;
    }
    /* Unless the two end together, they were not understood. */
    return g_array_set_size(table, code.at == code.size ? table->len : 0);
}
