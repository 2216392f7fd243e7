/* Reads objects of V8's heap, which may move or be freed at any time. */
#pragma once

#include "proc/memory.h"
#include "runtime/v8/layout.h"

enum {
    PM_V8_WORD = 8,
    PM_V8_OBJECT_BYTES = 128,
    PM_V8_KNOWN_MAPS = 128,
    PM_V8_NOTED_SCRIPTS = 512
};

/* What one read tells of a string, wherever it is moved. `hash` is 0 if that read has no text. */
typedef struct {
    guint32 length, hash;
} PmV8Fingerprint;

typedef struct {
    guint64 pointer, id;
    PmV8Fingerprint name, source;
    gboolean is_outdated;
} PmV8NotedScript;

typedef struct {
    const PmMemory *memory;
    PmV8Layout layout;
    guint64 maps[PM_V8_KNOWN_MAPS]; /* each an address, above 16 bits of its instance type */
    gsize cached_bytes;             /* about how much all caches hold */
    PmV8NotedScript scripts[PM_V8_NOTED_SCRIPTS]; /* see pm_v8_script_note */
} PmV8Heap;

/* The start of an object. */
typedef struct {
    guint64 pointer; /* tagged, as all pointers to objects are here */
    int type;
    guint8 bytes[PM_V8_OBJECT_BYTES];
} PmV8Object;

/* Whether it could be a strong pointer to an object. */
static inline gboolean pm_v8_is_pointer(guint64 word)
{
    return word % PM_V8_WORD == 1 && word >> 48 == 0 && word >> 16 != 0;
}

static inline int pm_v8_smi(guint64 word)
{
    return (gint32)(word >> 32);
}

/* The instance type of the objects that have this map, or -1. It does not allocate. */
int pm_v8_map_type(PmV8Heap *heap, guint64 map);

/* It follows a weak pointer too, and an object that is being moved. It does not allocate. */
gboolean pm_v8_read(PmV8Heap *heap, guint64 pointer, PmV8Object *object);
gboolean pm_v8_read_typed(PmV8Heap *heap, guint64 pointer, int type, PmV8Object *object);

/* Both give 0 for an offset outside the bytes. */
guint64 pm_v8_word(const PmV8Object *object, int offset);
guint32 pm_v8_int(const PmV8Object *object, int offset);

/* A word at any offset; 0 if it cannot be read. */
guint64 pm_v8_read_word(const PmV8Heap *heap, guint64 pointer, gint64 offset);

/* Of a FixedArray or its like; 0 if there is none at `index`. */
guint64 pm_v8_read_element(const PmV8Heap *heap, const PmV8Object *array, gint64 index);

/* The contents of an object that has an array's length, and bytes from `offset` on; or NULL. */
GBytes *pm_v8_read_contents(const PmV8Heap *heap, const PmV8Object *object, int offset);

/* Likewise of a ByteArray. */
GBytes *pm_v8_read_bytes(PmV8Heap *heap, guint64 pointer);

/* Whether it is a string whose characters can be found. */
gboolean pm_v8_is_string(const PmV8Heap *heap, const PmV8Object *object);

/* Whether it is undefined, or one of the other strings. Anything else has replaced a freed string.
 */
gboolean pm_v8_is_textless(const PmV8Heap *heap, const PmV8Object *object);

/* It does not allocate. */
PmV8Fingerprint pm_v8_fingerprint(PmV8Heap *heap, guint64 string);

/* Gives `visit` the first `limit` UTF-16 units of a string, in pieces. */
typedef void (*PmV8TextVisitor)(const gunichar2 *units, gsize count, void *data);
gboolean pm_v8_visit_text(PmV8Heap *heap, guint64 string, gsize limit, PmV8TextVisitor visit,
                          void *data);

/* In UTF-8. It is "" for what is textless, and NULL if it cannot be read. */
char *pm_v8_read_name(PmV8Heap *heap, guint64 word);
