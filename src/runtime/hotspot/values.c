#include "runtime/hotspot/values.h"

#include <string.h>

guint64 pm_hotspot_number(const PmMemory *memory, guint64 address, gsize size)
{
    guint64 number = 0;
    return pm_memory_read(memory, address, &number, size) ? number : 0;
}

char *pm_hotspot_text(const PmMemory *memory, guint64 address, char text[PM_HOTSPOT_MAX_TEXT])
{
    guint64 start = pm_memory_word(memory, address);
    text[start != 0 ? memory->read(memory, start, text, PM_HOTSPOT_MAX_TEXT - 1) : 0] = '\0';
    return text;
}

static gsize read_copy(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const PmHotspotCopy *copy = (const PmHotspotCopy *)memory;
    guint64 offset = address - copy->start;
    if (offset >= copy->size || size == 0)
        return 0;
    size = MIN(size, copy->size - offset);
    memcpy(buffer, copy->bytes + offset, size);
    return size;
}

PmHotspotCopy pm_hotspot_copy(guint64 start, const void *bytes, gsize size)
{
    return (PmHotspotCopy){{read_copy}, start, bytes, size};
}

guint8 pm_hotspot_stream_byte(PmHotspotStream *stream)
{
    guint8 byte = 0;
    stream->has_failed |= !pm_memory_read(stream->memory, stream->address++, &byte, 1);
    return byte;
}

guint32 pm_hotspot_stream_unsigned(PmHotspotStream *stream)
{
    enum { MAX_BYTES = 5, BITS = 6, FIRST_CONTINUING = 192 };
    guint32 sum = 0;
    for (guint i = 0; i < MAX_BYTES; i++) {
        guint32 byte = pm_hotspot_stream_byte(stream);
        sum += (byte - (stream->avoids_zero ? 1 : 0)) << (BITS * i);
        if (byte < FIRST_CONTINUING)
            break;
    }
    return sum;
}

gint32 pm_hotspot_stream_signed(PmHotspotStream *stream)
{
    guint32 coded = pm_hotspot_stream_unsigned(stream);
    return (gint32)(coded >> 1 ^ -(coded & 1));
}
