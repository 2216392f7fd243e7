/* Reading HotSpot's numbers and texts. A number that cannot be read is 0. */
#pragma once

#include "proc/memory.h"

enum { PM_HOTSPOT_WORD = 8, PM_HOTSPOT_MAX_TEXT = 128 };

/* An unsigned number of up to eight bytes. */
guint64 pm_hotspot_number(const PmMemory *memory, guint64 address, gsize size);

static inline gint32 pm_hotspot_int(const PmMemory *memory, guint64 address)
{
    return (gint32)pm_hotspot_number(memory, address, sizeof(gint32));
}

static inline guint16 pm_hotspot_short(const PmMemory *memory, guint64 address)
{
    return (guint16)pm_hotspot_number(memory, address, sizeof(guint16));
}

/* The C string to which the word at `address` points, cut to fit; or "". Returns `text`. */
char *pm_hotspot_text(const PmMemory *memory, guint64 address, char text[PM_HOTSPOT_MAX_TEXT]);

/* Bytes that were copied from the target, read as its memory. */
typedef struct {
    PmMemory memory;
    guint64 start;
    const guint8 *bytes;
    gsize size;
} PmHotspotCopy;

PmHotspotCopy pm_hotspot_copy(guint64 start, const void *bytes, gsize size);

/* Numbers of one to five bytes, in the coding that HotSpot calls UNSIGNED5. */
typedef struct {
    const PmMemory *memory;
    guint64 address;
    gboolean avoids_zero; /* from Java 20 on, each byte is one higher */
    gboolean has_failed;
} PmHotspotStream;

guint8 pm_hotspot_stream_byte(PmHotspotStream *stream);
guint32 pm_hotspot_stream_unsigned(PmHotspotStream *stream);
gint32 pm_hotspot_stream_signed(PmHotspotStream *stream);
