/* The formats are in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "runtime/python/lines.h"

typedef struct {
    const guint8 *at, *end;
    gint64 line;
    guint64 offset; /* as far as the entries so far reach */
} Table;

/* 3.9: pairs of a distance in bytes, and the change of line at its end. */
static gint64 search_lnotab(Table table, guint offset)
{
    for (; table.end - table.at >= 2 && (table.offset += table.at[0]) <= offset; table.at += 2)
        table.line += (gint8)table.at[1];
    return table.line;
}

/* 3.10: pairs of a length in bytes, and the change of line at its start. */
static gint64 search_linetable(Table table, guint offset)
{
    for (; table.end - table.at >= 2; table.at += 2) {
        gboolean has_line = (gint8)table.at[1] != G_MININT8;
        table.line += has_line ? (gint8)table.at[1] : 0;
        if ((table.offset += table.at[0]) > offset)
            return has_line ? table.line : 0;
    }
    return 0;
}

/* Six bits a byte, lowest first. The lowest of all is the sign. */
static gint64 take_signed(Table *table)
{
    enum { MORE = 64, MAX_SHIFT = 30 };
    gint64 value = 0;
    for (guint shift = 0; table->at < table->end && shift <= MAX_SHIFT; shift += 6) {
        value |= (gint64)(*table->at & (MORE - 1)) << shift;
        if (!(*table->at++ & MORE))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 on. Only an entry's first byte has its top bit set, so columns can be skipped. */
static gint64 search_locations(Table table, guint offset)
{
    enum { FIRST_BYTE = 128, ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LOCATION = 15 };
    while (table.at < table.end) {
        guint head = *table.at++, kind = head >> 3 & 15;
        if (!(head & FIRST_BYTE))
            continue;
        if (kind == NO_COLUMNS || kind == LONG)
            table.line += take_signed(&table);
        else if (kind >= ONE_LINE && kind < NO_COLUMNS)
            table.line += kind - ONE_LINE;
        if ((table.offset += ((head & 7) + 1) * sizeof(guint16)) > offset)
            return kind == NO_LOCATION ? 0 : table.line;
    }
    return 0;
}

int pm_python_line(guint minor, GBytes *table, int first_line, guint offset)
{
    gsize size;
    const guint8 *bytes = g_bytes_get_data(table, &size);
    Table start = {bytes, bytes + size, first_line};
    gint64 line = minor == 9    ? search_lnotab(start, offset)
                  : minor == 10 ? search_linetable(start, offset)
                                : search_locations(start, offset);
    return line > 0 && line <= G_MAXINT ? (int)line : 0;
}
