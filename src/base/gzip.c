#include "base/gzip.h"

#include "base/error.h"
#include "base/units.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };

GString *pm_gzip(const char *data, gsize size)
{
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, size);
    GString *out = g_string_sized_new(stream.avail_out);
    stream.next_out = (Bytef *)out->str;
    deflate(&stream, Z_FINISH);
    g_string_set_size(out, stream.total_out);
    deflateEnd(&stream);
    return out;
}

GString *pm_gunzip(const char *data, gsize size, gsize limit, GError **error)
{
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    g_autoptr(GString) out = g_string_new(NULL);
    int status = inflateInit2(&stream, GZIP_WINDOW);
    while (status == Z_OK && out->len <= limit) {
        char block[32768];
        stream.next_out = (Bytef *)block;
        stream.avail_out = sizeof block;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_append_len(out, block, (gssize)(sizeof block - stream.avail_out));
    }
    inflateEnd(&stream);
    if (out->len > limit)
        pm_fail(error, PM_ERROR_LIMIT, "the data unpacks to more than the limit of %s",
                pm_size_text(limit).text);
    else if (status != Z_STREAM_END || stream.avail_in > 0)
        pm_fail(error, PM_ERROR_INVALID, "the data is not one whole gzip stream");
    else
        return g_steal_pointer(&out);
    return NULL;
}
