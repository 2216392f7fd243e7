#include "runtime/v8/maglev.h"

#include "arch/arch.h"
#include "runtime/v8/positions.h"

enum { HEADER_WORDS = 4, MAX_SAFEPOINTS = 1 << 16, MAX_PATHS = 8, MAX_PATH_LENGTH = 128 };

static guint32 take_bytes(const guint8 **at, guint count)
{
    guint64 value = 0;
    for (guint i = 0; i < count; i++)
        value |= (guint64)(*at)[i] << 8 * i;
    *at += count;
    return (guint32)value;
}

/* The header gives the widths of an entry's fields: pc, exit, the exit's pc, and two of registers.
 */
GArray *pm_v8_maglev_read_safepoints(const PmV8Heap *heap, guint64 end_of_instructions)
{
    guint32 header[HEADER_WORDS];
    if (!pm_memory_read(heap->memory, end_of_instructions, header, sizeof header))
        return NULL;
    guint first = heap->layout.safepoint_count_index == 1;
    guint32 count = header[first], widths = header[first + 1];
    guint registers = 1 + (widths >> 1 & 7), pc = widths >> 4 & 7, exit = widths >> 7 & 7;
    gsize size = (widths & 1 ? (gsize)count : 0) * (2 * pc + exit + registers);
    if (count > MAX_SAFEPOINTS)
        return NULL;
    g_autofree guint8 *entries = g_malloc(size + 1);
    if (!pm_memory_read(heap->memory, end_of_instructions + sizeof header, entries, size))
        return NULL;
    GArray *table = g_array_new(FALSE, FALSE, sizeof(PmV8Row));
    for (const guint8 *at = entries; at < entries + size; at += pc + registers) {
        PmV8Row row = {take_bytes(&at, pc)};
        row.value = take_bytes(&at, exit);
        if (row.value-- > 0)
            g_array_append_val(table, row);
    }
    return table;
}

typedef struct {
    const PmV8Deopt *deopt;
    const GArray *safepoints;
    guint64 start;
    gint64 paths[MAX_PATHS]; /* offsets to go on from */
    guint path_count;
} Search;

static gint64 exit_of_call(const GArray *safepoints, gint64 return_offset)
{
    const PmV8Row *row = pm_v8_table_find(safepoints, return_offset);
    return row && row->offset == return_offset ? (gint64)row->value : PM_V8_NO_EXIT;
}

/* It takes no branch, but notes them for later. */
static gint64 follow(Search *search, gint64 offset)
{
    const PmV8Deopt *deopt = search->deopt;
    PmInstruction next;
    for (int i = 0; i < MAX_PATH_LENGTH && offset >= 0 && offset < deopt->exits_start &&
                    pm_arch_decode(deopt->heap->memory, search->start + (guint64)offset, &next);
         i++) {
        gboolean jumps = next.operation == PM_OP_JUMP || next.operation == PM_OP_BRANCH;
        gint64 target = jumps && next.target != 0 ? (gint32)(next.target - search->start) : -1;
        offset += next.size;
        gint64 exit =
            jumps ? pm_v8_deopt_exit_at(deopt, target) : exit_of_call(search->safepoints, offset);
        if (exit >= 0 || next.operation == PM_OP_RETURN)
            return exit >= 0 ? exit : PM_V8_RETURNS;
        if (next.operation == PM_OP_DEAD_END)
            break;
        if (next.operation == PM_OP_JUMP)
            offset = target;
        else if (jumps && search->path_count < MAX_PATHS)
            search->paths[search->path_count++] = target;
    }
    return PM_V8_NO_EXIT;
}

gint64 pm_v8_maglev_find_exit(const PmV8Deopt *deopt, const GArray *safepoints, guint64 start,
                              gint64 offset, gboolean is_leaf)
{
    gint64 exit = is_leaf ? PM_V8_NO_EXIT : exit_of_call(safepoints, offset);
    if (exit < 0)
        exit = pm_v8_deopt_exit_at(deopt, offset);
    Search search = {deopt, safepoints, start, {offset}, 1};
    for (guint i = 0; exit == PM_V8_NO_EXIT && i < search.path_count; i++)
        exit = follow(&search, search.paths[i]);
    return exit;
}
