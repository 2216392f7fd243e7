/*
 * jansson's lexer makes several calls for each byte. This reads the plain parts of a document
 * itself, and leaves jansson the rest: escapes, fractions, and saying what is wrong.
 */
#include "base/quick_json.h"

#include <string.h>

enum { MAX_NESTING = 64, EXACT_DIGITS = 18 };

typedef struct {
    const char *at, *end;
} Cursor;

static json_t *read_value(Cursor *cursor, int depth);

/* The next byte that is not space; 0 at the end. */
static char peek(Cursor *cursor)
{
    for (; cursor->at < cursor->end; cursor->at++)
        if (*cursor->at != ' ' && *cursor->at != '\n' && *cursor->at != '\r' && *cursor->at != '\t')
            return *cursor->at;
    return '\0';
}

static gboolean take(Cursor *cursor, char expected)
{
    gboolean is_there = peek(cursor) == expected;
    cursor->at += is_there;
    return is_there;
}

static json_t *read_token(Cursor *cursor, const char *end)
{
    json_t *value = json_loadb(cursor->at, (gsize)(end - cursor->at), JSON_DECODE_ANY, NULL);
    cursor->at = end;
    return value;
}

/* Whether any of the eight bytes is a quote, a backslash, a control character or not ASCII. */
static gboolean has_special(const char *bytes)
{
    const guint64 ones = G_MAXUINT64 / 0xff;
    guint64 word;
    memcpy(&word, bytes, sizeof word);
    guint64 borrows =
        ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
    return ((word | borrows) & ones * 0x80) != 0;
}

static json_t *read_string(Cursor *cursor)
{
    const char *first = cursor->at + 1, *at = first;
    while (cursor->end - at >= (gssize)sizeof(guint64) && !has_special(at))
        at += sizeof(guint64);
    while (at < cursor->end && (gint8)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    if (at < cursor->end && *at == '"') {
        cursor->at = at + 1;
        return json_stringn_nocheck(first, (gsize)(at - first));
    }
    while (at < cursor->end && *at != '"')
        at += *at == '\\' && at + 1 < cursor->end ? 2 : 1;
    return at < cursor->end ? read_token(cursor, at + 1) : NULL;
}

/* A number, true, false or null. */
static json_t *read_word(Cursor *cursor)
{
    const char *first = cursor->at, *at = first;
    json_int_t whole = 0;
    for (; at < cursor->end && at - first < EXACT_DIGITS && g_ascii_isdigit(*at); at++)
        whole = 10 * whole + (*at - '0');
    const char *digits_end = at;
    while (at < cursor->end && (g_ascii_isalnum(*at) || *at == '.' || *at == '+' || *at == '-'))
        at++;
    if (at == first || at != digits_end || (*first == '0' && at > first + 1))
        return read_token(cursor, at);
    cursor->at = at;
    return json_integer(whole);
}

static gboolean read_element(Cursor *cursor, json_t *array, int depth)
{
    return json_array_append_new(array, read_value(cursor, depth)) == 0;
}

static gboolean read_member(Cursor *cursor, json_t *object, int depth)
{
    g_autoptr(json_t) key = peek(cursor) == '"' ? read_string(cursor) : NULL;
    return key && take(cursor, ':') &&
           json_object_set_new_nocheck(object, json_string_value(key), read_value(cursor, depth)) ==
               0;
}

static json_t *read_container(Cursor *cursor, int depth)
{
    gboolean is_array = *cursor->at++ == '[';
    char closer = is_array ? ']' : '}';
    g_autoptr(json_t) container = is_array ? json_array() : json_object();
    if (take(cursor, closer))
        return g_steal_pointer(&container);
    do
        if (!(is_array ? read_element : read_member)(cursor, container, depth + 1))
            return NULL;
    while (take(cursor, ','));
    return take(cursor, closer) ? g_steal_pointer(&container) : NULL;
}

static json_t *read_value(Cursor *cursor, int depth)
{
    char first = peek(cursor);
    if (first == '[' || first == '{')
        return depth < MAX_NESTING ? read_container(cursor, depth) : NULL;
    return first == '"' ? read_string(cursor) : read_word(cursor);
}

static json_t *read_document(const char *text, gsize size)
{
    Cursor cursor = {text, text + size};
    g_autoptr(json_t) value = read_value(&cursor, 0);
    peek(&cursor);
    return cursor.at == cursor.end && (json_is_array(value) || json_is_object(value))
               ? g_steal_pointer(&value)
               : NULL;
}

json_t *pm_json_parse_quickly(const char *text, gsize size, GError **error)
{
    json_t *value = size > 0 ? read_document(text, size) : NULL;
    return value ? value : pm_json_parse(text, size, error);
}
