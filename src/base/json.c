#include "base/json.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

json_t *pm_json_parse(const char *text, gsize size, GError **error)
{
    json_error_t problem;
    json_t *value = json_loadb(text, size, 0, &problem);
    if (!value)
        pm_fail(error, PM_ERROR_INVALID, "invalid JSON at byte %d: %s", problem.position,
                problem.text);
    return value;
}

/* The place of the quote that closes the one at `start`, or `size`. */
static gsize string_end(const char *text, gsize size, gsize start)
{
    for (const char *quote = text + start;
         (quote = memchr(quote + 1, '"', (gsize)(text + size - quote - 1)));) {
        const char *escapes = quote;
        while (escapes[-1] == '\\')
            escapes--;
        if ((quote - escapes) % 2 == 0)
            return (gsize)(quote - text);
    }
    return size;
}

guint64 pm_json_parsed_size(const char *text, gsize size)
{
    /* What jansson asks of malloc, with malloc's overhead. A value includes its array's slot. */
    enum { VALUE = 44, ARRAY = 96, OBJECT = 192, MEMBER = 32, STRING = 48 };
    static const guint8 costs[256] = {
        [','] = VALUE, ['['] = ARRAY + VALUE, ['{'] = OBJECT + VALUE, [':'] = MEMBER};
    guint64 total = VALUE;
    gsize longest = 0;
    for (gsize i = 0; i < size; i++) {
        total += costs[(guchar)text[i]];
        if (text[i] != '"')
            continue;
        gsize start = i;
        i = string_end(text, size, start);
        total += STRING + (i - start);
        longest = MAX(longest, i - start);
    }
    /* The lexer keeps a copy of its token, in a buffer that doubles. */
    return total + 2 * longest;
}

/* The key of the last value within `length` bytes of a flat object's format; or NULL. */
static const char *last_key(const char *format, int length, va_list arguments)
{
    if (*format != '{' || strpbrk(format + 1, "{[%n"))
        return NULL;
    const char *key = NULL;
    for (int i = 0, taken = 0; i < length && format[i]; i++) {
        const char *argument = g_ascii_isalpha(format[i]) ? va_arg(arguments, void *) : NULL;
        if (argument && taken++ % 2 == 0)
            key = argument;
    }
    return key;
}

gboolean pm_json_unpack(json_t *value, const char *what, GError **error, const char *format, ...)
{
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    int status = json_vunpack_ex(value, &problem, 0, format, arguments);
    va_end(arguments);
    if (status == 0)
        return TRUE;
    /* jansson tells where in the format a type was wrong, and not the key. */
    va_start(arguments, format);
    const char *key = json_error_code(&problem) == json_error_wrong_type
                          ? last_key(format, problem.position, arguments)
                          : NULL;
    va_end(arguments);
    return key ? pm_fail(error, PM_ERROR_INVALID, "invalid %s: %s for '%s'", what, problem.text,
                         key)
               : pm_fail(error, PM_ERROR_INVALID, "invalid %s: %s", what, problem.text);
}

json_t *pm_json_array_member(const json_t *object, const char *key, GError **error)
{
    json_t *member = json_object_get(object, key);
    if (json_is_array(member))
        return member;
    pm_fail(error, PM_ERROR_INVALID, "the array '%s' is missing", key);
    return NULL;
}

static int append(const char *text, size_t size, void *out)
{
    g_string_append_len(out, text, (gssize)size);
    return 0;
}

GString *pm_json_compact(const json_t *value)
{
    GString *out = g_string_new(NULL);
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_SORT_KEYS);
    return out;
}

void pm_json_append_pretty(GString *out, const json_t *value)
{
    json_dump_callback(value, append, out,
                       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    g_string_append_c(out, '\n');
}

void pm_json_append_line(GString *out, const json_t *value)
{
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
}

void pm_json_open_object(GString *out, json_t *object)
{
    pm_json_append_line(out, object);
    g_string_truncate(out, out->len - 1);
    json_decref(object);
}

json_t *pm_json_whole(double value)
{
    return isnan(value) ? json_null() : json_integer((json_int_t)(CLAMP(value, 0, 0x1p62) + 0.5));
}
