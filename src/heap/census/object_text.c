#include "heap/census/object_text.h"

#include "memory/memory_snapshot.h"

enum { WORD = 8, SHORTEST = 3, ADDRESS_BYTES = 6, LONGEST = 200 };

static gsize printable_length(const char *text, gsize size)
{
    const char *at = text;
    while (at < text + size) {
        gunichar letter = g_utf8_get_char_validated(at, text + size - at);
        if (!g_unichar_validate(letter) ||
            !(g_unichar_isprint(letter) || letter == '\n' || letter == '\r' || letter == '\t'))
            break;
        at = g_utf8_next_char(at);
    }
    return (gsize)(at - text);
}

/* The bytes of an address or a number are often letters. Short text must look like a C string. */
static gboolean is_text(const guint8 *bytes, gsize at, gsize length)
{
    return length > WORD || (length >= SHORTEST && length != ADDRESS_BYTES && at % WORD == 0 &&
                             bytes[at + length] == '\0' && g_ascii_isalnum((char)bytes[at]));
}

json_t *pm_object_texts(const PmGraph *graph, guint object, gsize bytes, guint most)
{
    const PmObject *block = pm_graph_object(graph, object);
    gsize size = MIN(block->size, bytes);
    g_autofree guint8 *content = g_malloc0(size + 1);
    size = graph->memory->read(graph->memory, block->address, content, size);
    json_t *texts = json_array();
    for (gsize at = 0; at < size && json_array_size(texts) < most; at++) {
        const char *text = (const char *)content + at;
        gsize length = printable_length(text, size - at);
        if (is_text(content, at, length))
            json_array_append_new(texts,
                                  json_pack("{sI ss%}", "offset", (json_int_t)at, "text", text,
                                            printable_length(text, MIN(length, LONGEST))));
        at += length;
    }
    return texts;
}
