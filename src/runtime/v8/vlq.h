/* The numbers in V8's tables: seven bits a byte, the lowest first. */
#pragma once

#include <glib.h>

typedef struct {
    const guint8 *bytes;
    gsize size, at;
} PmV8Cursor;

static inline PmV8Cursor pm_v8_cursor(GBytes *bytes, gsize at)
{
    return (PmV8Cursor){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), at};
}

static inline gboolean pm_v8_take_number(PmV8Cursor *cursor, guint64 *value)
{
    *value = 0;
    for (guint shift = 0; shift < 64 && cursor->at < cursor->size; shift += 7) {
        guint8 byte = cursor->bytes[cursor->at++];
        *value |= (guint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return TRUE;
    }
    return FALSE;
}
