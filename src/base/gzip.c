#include "base/gzip.h"

#include "base/error.h"
#include "base/units.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };

static GString *pack(const char *data, gsize size, int level)
{
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    if (deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        g_error("out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, size);
    GString *out = g_string_sized_new(stream.avail_out);
    stream.next_out = (Bytef *)out->str;
    deflate(&stream, Z_FINISH);
    g_string_set_size(out, stream.total_out);
    deflateEnd(&stream);
    return out;
}

GString *pm_gzip(const char *data, gsize size)
{
    return pack(data, size, Z_DEFAULT_COMPRESSION);
}

GString *pm_gzip_quickly(const char *data, gsize size)
{
    return pack(data, size, Z_BEST_SPEED);
}

static void start_inflating(z_stream *stream, const char *data, gsize size)
{
    *stream = (z_stream){.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    if (inflateInit2(stream, GZIP_WINDOW) != Z_OK)
        g_error("out of memory");
}

gboolean pm_gunzip_measure(const char *data, gsize size, gsize limit, gsize *unpacked_size,
                           GError **error)
{
    z_stream stream;
    start_inflating(&stream, data, size);
    Bytef block[16384];
    int status = Z_OK;
    while (status == Z_OK && stream.total_out <= limit) {
        stream.next_out = block;
        stream.avail_out = sizeof block;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    *unpacked_size = stream.total_out;
    inflateEnd(&stream);
    if (*unpacked_size > limit)
        return pm_fail(error, PM_ERROR_LIMIT, "the data unpacks to more than the limit of %s",
                       pm_size_text(limit).text);
    return (status == Z_STREAM_END && stream.avail_in == 0) ||
           pm_fail(error, PM_ERROR_INVALID, "the data is not one whole gzip stream");
}

gsize pm_gunzip_stated_size(const char *data, gsize size)
{
    guint32 stated = 0;
    if (size >= sizeof stated)
        memcpy(&stated, data + size - sizeof stated, sizeof stated);
    return GUINT32_FROM_LE(stated);
}

GString *pm_gunzip_exactly(const char *data, gsize size, gsize unpacked_size)
{
    GString *out = g_string_set_size(g_string_new(NULL), unpacked_size);
    z_stream stream;
    start_inflating(&stream, data, size);
    stream.next_out = (Bytef *)out->str;
    stream.avail_out = (uInt)unpacked_size;
    int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        g_error("out of memory");
    if (status == Z_STREAM_END && stream.avail_in == 0 && stream.avail_out == 0)
        return out;
    g_string_free(out, TRUE);
    return NULL;
}

GString *pm_gunzip(const char *data, gsize size, gsize limit, GError **error)
{
    gsize unpacked_size;
    return pm_gunzip_measure(data, size, limit, &unpacked_size, error)
               ? pm_gunzip_exactly(data, size, unpacked_size)
               : NULL;
}
