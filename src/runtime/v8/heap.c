#include "runtime/v8/heap.h"

#include "proc/memory_reservation.h"

#include <string.h>

enum { MAX_CONTENTS = 4 << 20, MAX_NAME_UNITS = 1024, PIECE_UNITS = 8192 };
enum { MAX_STRING_PARTS = 1 << 16, WEAK_BIT = 2 };

/* In the instance type of a string. */
enum { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5, REPRESENTATION = 7 };
enum { ONE_BYTE = 8, UNCACHED = 16 };

/* The maps of all that is read here are in V8's read-only space, so they do not move. */
int pm_v8_map_type(PmV8Heap *heap, guint64 map)
{
    if (!pm_v8_is_pointer(map))
        return -1;
    guint64 *known = &heap->maps[map / PM_V8_WORD % PM_V8_KNOWN_MAPS];
    if (*known >> 16 == map)
        return (guint16)*known;
    guint16 type;
    if (!pm_memory_read(heap->memory, map - 1 + (guint64)heap->layout.map_type, &type, sizeof type))
        return -1;
    *known = map << 16 | type;
    return type;
}

static gboolean read_start(const PmV8Heap *heap, guint64 pointer, PmV8Object *object)
{
    *object = (PmV8Object){pointer, -1};
    return pm_v8_is_pointer(pointer) &&
           heap->memory->read(heap->memory, pointer - 1, object->bytes, sizeof object->bytes) > 0;
}

gboolean pm_v8_read(PmV8Heap *heap, guint64 pointer, PmV8Object *object)
{
    if (!read_start(heap, pointer & ~(guint64)WEAK_BIT, object))
        return FALSE;
    /* The collector leaves the new address, with no tag, in place of the map. */
    guint64 first = pm_v8_word(object, 0);
    if (first % PM_V8_WORD == 0 && !read_start(heap, first + 1, object))
        return FALSE;
    object->type = pm_v8_map_type(heap, pm_v8_word(object, 0));
    return object->type >= 0;
}

gboolean pm_v8_read_typed(PmV8Heap *heap, guint64 pointer, int type, PmV8Object *object)
{
    return pm_v8_read(heap, pointer, object) && object->type == type;
}

guint64 pm_v8_word(const PmV8Object *object, int offset)
{
    guint64 word = 0;
    if (offset >= 0 && (gsize)offset <= sizeof object->bytes - sizeof word)
        memcpy(&word, object->bytes + offset, sizeof word);
    return word;
}

guint32 pm_v8_int(const PmV8Object *object, int offset)
{
    return (guint32)pm_v8_word(object, offset);
}

guint64 pm_v8_read_word(const PmV8Heap *heap, guint64 pointer, gint64 offset)
{
    guint64 word;
    return pm_memory_read(heap->memory, pointer - 1 + (guint64)offset, &word, sizeof word) ? word
                                                                                           : 0;
}

guint64 pm_v8_read_element(const PmV8Heap *heap, const PmV8Object *array, gint64 index)
{
    if (index < 0 || index >= pm_v8_smi(pm_v8_word(array, heap->layout.array_length)))
        return 0;
    gint64 offset = heap->layout.array_data + index * PM_V8_WORD;
    return offset <= PM_V8_OBJECT_BYTES - PM_V8_WORD
               ? pm_v8_word(array, (int)offset)
               : pm_v8_read_word(heap, array->pointer, offset);
}

GBytes *pm_v8_read_contents(const PmV8Heap *heap, const PmV8Object *object, int offset)
{
    enum { DECODED_GROWTH = 10 };
    gsize size = (guint)pm_v8_smi(pm_v8_word(object, heap->layout.array_length));
    if (size > MAX_CONTENTS || !pm_reserve(PM_MEMORY_ESSENTIAL, size * DECODED_GROWTH))
        return NULL;
    g_autofree guint8 *bytes = g_malloc(size);
    if (!pm_memory_read(heap->memory, object->pointer - 1 + (guint64)offset, bytes, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

GBytes *pm_v8_read_bytes(PmV8Heap *heap, guint64 pointer)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8Object array;
    if (!pm_v8_read(heap, pointer, &array) ||
        (array.type != layout->type.bytes && array.type != layout->type.trusted_bytes))
        return NULL;
    return pm_v8_read_contents(heap, &array, layout->array_data);
}

gboolean pm_v8_is_string(const PmV8Heap *heap, const PmV8Object *object)
{
    return object->type < heap->layout.type.first_nonstring && !(object->type & UNCACHED);
}

gboolean pm_v8_is_textless(const PmV8Heap *heap, const PmV8Object *object)
{
    return object->type == heap->layout.type.oddball ||
           (object->type < heap->layout.type.first_nonstring && object->type & UNCACHED);
}

PmV8Fingerprint pm_v8_fingerprint(PmV8Heap *heap, guint64 string)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8Object object;
    if (!pm_v8_read(heap, string, &object) || object.type >= layout->type.first_nonstring)
        return (PmV8Fingerprint){0};
    PmV8Fingerprint print = {pm_v8_int(&object, layout->string.length)};
    if ((object.type & REPRESENTATION) != SEQUENTIAL || !(object.type & ONE_BYTE))
        return print;
    gsize first = (gsize)layout->string.chars;
    for (gsize at = first; at < sizeof object.bytes && at - first < print.length; at++)
        print.hash = print.hash * 33 + object.bytes[at];
    return print;
}

/* Up to `count` units of a string, from `from` on. */
typedef struct {
    guint64 string;
    gsize from, count;
} Part;

static gboolean visit_flat(const PmV8Heap *heap, const PmV8Object *string, Part part,
                           PmV8TextVisitor visit, void *data)
{
    const PmV8Layout *layout = &heap->layout;
    gsize width = string->type & ONE_BYTE ? 1 : sizeof(gunichar2);
    guint64 at = (string->type & REPRESENTATION) == EXTERNAL
                     ? pm_v8_word(string, layout->string.resource + PM_V8_WORD)
                     : string->pointer - 1 + (guint64)layout->string.chars;
    gunichar2 units[PIECE_UNITS];
    for (gsize done = 0, count; done < part.count; done += count) {
        count = MIN(part.count - done, PIECE_UNITS);
        if (!pm_memory_read(heap->memory, at + (part.from + done) * width, units, count * width))
            return FALSE;
        for (gsize i = count; width == 1 && i-- > 0;)
            units[i] = ((const guint8 *)units)[i];
        visit(units, count, data);
    }
    return TRUE;
}

/* Leaves the halves that hold some of `part` on the stack, with the first on top. */
static gboolean split(PmV8Heap *heap, const PmV8Object *cons, Part part, GArray *stack)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8Object first;
    if (!pm_v8_read(heap, pm_v8_word(cons, layout->string.first), &first))
        return FALSE;
    gsize length = pm_v8_int(&first, layout->string.length);
    gsize in_first = MIN(length - MIN(length, part.from), part.count);
    Part halves[] = {{pm_v8_word(cons, layout->string.second), part.from - MIN(length, part.from),
                      part.count - in_first},
                     {first.pointer, part.from, in_first}};
    for (gsize i = 0; i < G_N_ELEMENTS(halves); i++)
        if (halves[i].count > 0)
            g_array_append_val(stack, halves[i]);
    return TRUE;
}

static gboolean visit_part(PmV8Heap *heap, Part part, GArray *stack, PmV8TextVisitor visit,
                           void *data)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8Object string;
    if (!pm_v8_read(heap, part.string, &string) || !pm_v8_is_string(heap, &string))
        return FALSE;
    gsize length = pm_v8_int(&string, layout->string.length);
    part.count = MIN(part.count, length - MIN(length, part.from));
    switch (string.type & REPRESENTATION) {
    case SEQUENTIAL:
    case EXTERNAL:
        return visit_flat(heap, &string, part, visit, data);
    case CONS:
        return split(heap, &string, part, stack);
    case SLICED:
        part.from += (guint)pm_v8_smi(pm_v8_word(&string, layout->string.offset));
        part.string = pm_v8_word(&string, layout->string.parent);
        break;
    case THIN:
        part.string = pm_v8_word(&string, layout->string.actual);
        break;
    default:
        return FALSE;
    }
    g_array_append_val(stack, part);
    return TRUE;
}

gboolean pm_v8_visit_text(PmV8Heap *heap, guint64 string, gsize limit, PmV8TextVisitor visit,
                          void *data)
{
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Part));
    g_array_append_vals(stack, &(Part){string, 0, limit}, 1);
    for (gsize parts = 0; stack->len > 0; parts++) {
        Part part = g_array_index(stack, Part, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (parts == MIN(limit, MAX_STRING_PARTS) || !visit_part(heap, part, stack, visit, data))
            return FALSE;
    }
    return TRUE;
}

static void append_units(const gunichar2 *units, gsize count, void *array)
{
    g_array_append_vals(array, units, (guint)count);
}

char *pm_v8_read_name(PmV8Heap *heap, guint64 word)
{
    PmV8Object object;
    if (word == 0) /* the Smi that stands for no name */
        return g_strdup("");
    if (!pm_v8_read(heap, word, &object))
        return NULL;
    if (!pm_v8_is_string(heap, &object))
        return pm_v8_is_textless(heap, &object) ? g_strdup("") : NULL;
    g_autoptr(GArray) units = g_array_new(TRUE, FALSE, sizeof(gunichar2));
    if (!pm_v8_visit_text(heap, word, MAX_NAME_UNITS, append_units, units))
        return NULL;
    gunichar2 *all = (gunichar2 *)units->data;
    char *name = g_utf16_to_utf8(all, -1, NULL, NULL, NULL);
    for (guint i = 0; !name && i < units->len; i++)
        if (g_unichar_type(all[i]) == G_UNICODE_SURROGATE)
            all[i] = '?';
    return name ?: g_utf16_to_utf8(all, -1, NULL, NULL, NULL);
}
