#include "proc/variable_value.h"

#include "base/error.h"

#include <string.h>

static const char UNREADABLE[] = "it cannot be read";
static const char UNTERMINATED[] = "it is too long, or not terminated";

/* libstdc++ since GCC 5. Before that, a string was a pointer to its characters. */
typedef struct {
    guint64 characters, length;
    union {
        guint64 capacity;
        char local[16];
    };
} String;

gboolean pm_value_type_is_valid(PmValueType type)
{
    switch (type.kind) {
    case PM_VALUE_SIGNED:
    case PM_VALUE_UNSIGNED:
        return type.size > 0 && type.size <= 16 && (type.size & (type.size - 1)) == 0;
    case PM_VALUE_POINTER:
        return type.size == sizeof(guint64);
    case PM_VALUE_STRING:
        return type.size == sizeof(String) || type.size == sizeof(guint64);
    default:
        return type.kind != PM_VALUE_UNKNOWN && type.size > 0;
    }
}

/* Each reader returns the flaw, if there is one. */
static const char *read_chars(const PmMemory *memory, guint64 address, gsize limit, PmValue *value)
{
    /* Most values are short, and a long read costs more. */
    enum { FIRST_READ = 256 };
    gsize first = MIN(limit, FIRST_READ), size = memory->read(memory, address, value->bytes, first);
    if (size == first && size < limit && !memchr(value->bytes, 0, size))
        size += memory->read(memory, address + size, value->bytes + size, limit - size);
    value->length = strnlen(value->bytes, size);
    if (value->length < size)
        return NULL;
    return size == 0 ? UNREADABLE : UNTERMINATED;
}

static const char *read_pointer(const PmMemory *memory, guint64 address, PmValue *value)
{
    guint64 pointer;
    if (!pm_memory_read(memory, address, &pointer, sizeof pointer))
        return UNREADABLE;
    return pointer != 0 ? read_chars(memory, pointer, PM_MAX_VALUE, value) : NULL;
}

static const char *read_string(const PmMemory *memory, guint64 address, PmValue *value)
{
    String string;
    if (!pm_memory_read(memory, address, &string, sizeof string))
        return UNREADABLE;
    if (string.characters == 0) /* not constructed yet */
        return NULL;
    gboolean is_local = string.characters == address + offsetof(String, local);
    if (string.length >= PM_MAX_VALUE ||
        string.length > (is_local ? sizeof string.local - 1 : string.capacity))
        return UNTERMINATED;
    if (is_local)
        memcpy(value->bytes, string.local, sizeof string.local);
    else if (!pm_memory_read(memory, string.characters, value->bytes, string.length + 1))
        return UNREADABLE;
    value->length = string.length;
    return value->bytes[value->length] == '\0' ? NULL : UNTERMINATED;
}

static const char *read_tag(const PmMemory *memory, guint64 address, PmValue *value)
{
    if (!pm_memory_read(memory, address, value->bytes, PM_TAG_SIZE))
        return UNREADABLE;
    if (memcmp(value->bytes, PM_TAG_MARK, sizeof PM_TAG_MARK) != 0)
        return "its mark is missing";
    value->length = (guint8)value->bytes[sizeof PM_TAG_MARK];
    memmove(value->bytes, value->bytes + sizeof PM_TAG_MARK + 1, value->length);
    return NULL;
}

static const char *read_typed(const PmMemory *memory, guint64 address, PmValueType type,
                              PmValue *value)
{
    switch (type.kind) {
    case PM_VALUE_CHARS:
        return read_chars(memory, address, MIN(type.size, PM_MAX_VALUE), value);
    case PM_VALUE_POINTER:
    case PM_VALUE_STRING:
        return type.size == sizeof(String) ? read_string(memory, address, value)
                                           : read_pointer(memory, address, value);
    case PM_VALUE_TAG:
        return read_tag(memory, address, value);
    default:
        value->length = type.size;
        return pm_memory_read(memory, address, value->bytes, type.size) ? NULL : UNREADABLE;
    }
}

void pm_value_read(const PmMemory *memory, guint64 address, PmValueType type, PmValue *value)
{
    value->length = 0;
    value->flaw = address != 0 ? read_typed(memory, address, type, value) : NULL;
}

/* printf stops at 64 bits. */
static char *integer_text(const PmValue *value, gboolean is_signed)
{
    gboolean is_negative = is_signed && (value->bytes[value->length - 1] & 0x80);
    unsigned __int128 number = is_negative ? ~(unsigned __int128)0 : 0;
    memcpy(&number, value->bytes, value->length);
    GString *text = g_string_new(NULL);
    for (number = is_negative ? -number : number; number > 0 || text->len == 0; number /= 10)
        g_string_prepend_c(text, (char)('0' + number % 10));
    return g_string_free(g_string_prepend(text, is_negative ? "-" : ""), FALSE);
}

static gboolean is_text(const PmValue *value)
{
    for (gsize i = 0; i < value->length; i++)
        if (g_ascii_iscntrl(value->bytes[i]) && !g_ascii_isspace(value->bytes[i]))
            return FALSE;
    return g_utf8_validate_len(value->bytes, value->length, NULL);
}

char *pm_value_text(const PmValue *value, PmValueType type, GError **error)
{
    if (!value->flaw && value->length == 0)
        return NULL;
    if (!value->flaw && (type.kind == PM_VALUE_SIGNED || type.kind == PM_VALUE_UNSIGNED))
        return integer_text(value, type.kind == PM_VALUE_SIGNED);
    if (!value->flaw && is_text(value))
        return g_strndup(value->bytes, value->length);
    pm_fail(error, PM_ERROR_INVALID, "%s", value->flaw ? value->flaw : "it is not text");
    return NULL;
}
