#include "store/clickhouse/rows.h"

#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { MORE = 0x80, BITS = 7 };

void pm_ch_put_integer(GString *out, gint64 value, gsize bytes)
{
    g_string_append_len(out, (const char *)&value, (gssize)bytes);
}

void pm_ch_put_real(GString *out, double value)
{
    g_string_append_len(out, (const char *)&value, sizeof value);
}

void pm_ch_put_length(GString *out, gsize length)
{
    for (; length >= MORE; length >>= BITS)
        g_string_append_c(out, (char)(length | MORE));
    g_string_append_c(out, (char)length);
}

void pm_ch_put_text(GString *out, const char *text)
{
    text = text ? text : "";
    pm_ch_put_length(out, strlen(text));
    g_string_append(out, text);
}

gint64 pm_ch_integer(const PmChRow *row, gsize index)
{
    return index < row->integers->len ? g_array_index(row->integers, gint64, index) : 0;
}

double pm_ch_real(const PmChRow *row, gsize index)
{
    return index < row->reals->len ? g_array_index(row->reals, double, index) : 0;
}

const char *pm_ch_text(const PmChRow *row, gsize index)
{
    return index < row->texts->len ? row->texts->pdata[index] : "";
}

void pm_ch_add_first(const PmChRow *row, void *sum)
{
    *(gint64 *)sum += pm_ch_integer(row, 0);
}

typedef struct {
    const char *at, *end;
} Cursor;

/* Of items that take at least `size` bytes each, and so must fit in what is left. */
static gboolean read_length(Cursor *cursor, gsize size, gsize *length)
{
    *length = 0;
    for (guint shift = 0; shift < 32 && cursor->at < cursor->end; shift += BITS) {
        guint8 byte = (guint8)*cursor->at++;
        *length |= (gsize)(byte & (MORE - 1)) << shift;
        if (!(byte & MORE))
            return *length * size <= (gsize)(cursor->end - cursor->at);
    }
    return FALSE;
}

static gboolean read_numbers(Cursor *cursor, GArray *numbers)
{
    gsize count;
    if (!read_length(cursor, sizeof(gint64), &count))
        return FALSE;
    g_array_append_vals(g_array_set_size(numbers, 0), cursor->at, (guint)count);
    cursor->at += count * sizeof(gint64);
    return TRUE;
}

static gboolean read_texts(Cursor *cursor, GPtrArray *texts)
{
    gsize count, length;
    g_ptr_array_set_size(texts, 0);
    if (!read_length(cursor, 1, &count))
        return FALSE;
    while (texts->len < count && read_length(cursor, 1, &length)) {
        g_ptr_array_add(texts, g_strndup(cursor->at, length));
        cursor->at += length;
    }
    return texts->len == count;
}

gboolean pm_ch_read_rows(const GString *answer, PmChTaker take, void *data)
{
    g_autoptr(GArray) integers = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) reals = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (Cursor cursor = {answer->str, answer->str + answer->len}; cursor.at < cursor.end;) {
        if (!read_numbers(&cursor, integers) || !read_numbers(&cursor, reals) ||
            !read_texts(&cursor, texts))
            return FALSE;
        take(&(PmChRow){integers, reals, texts}, data);
    }
    return TRUE;
}
