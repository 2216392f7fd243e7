/* The value of a target's variable, as text. */
#pragma once

#include "proc/memory.h"

typedef enum {
    PM_VALUE_UNKNOWN,
    PM_VALUE_SIGNED,
    PM_VALUE_UNSIGNED,
    PM_VALUE_CHARS,   /* an array */
    PM_VALUE_POINTER, /* to characters */
    PM_VALUE_STRING,  /* libstdc++'s std::string */
    PM_VALUE_TAG,     /* that of pmprof.h */
} PmValueKind;

typedef struct {
    PmValueKind kind;
    guint size;
} PmValueType;

/* The layout in pmprof.h: the mark, a byte for the length, and the text. */
#define PM_TAG_SYMBOL "pmprof_tag_v1"
#define PM_TAG_MARK "\177pmprof tag v1\0"
enum { PM_TAG_SIZE = 272 };

enum { PM_MAX_VALUE = 8192 };

typedef struct {
    const char *flaw; /* why it is junk, such as "it is not terminated"; else NULL */
    gsize length;     /* 0 if the variable is not set */
    char bytes[PM_MAX_VALUE];
} PmValue;

/* Whether a variable of that kind can have that size. */
gboolean pm_value_type_is_valid(PmValueType type);

/* Safe while a thread is stopped. The type must be valid. An `address` of 0 gives no value. */
void pm_value_read(const PmMemory *memory, guint64 address, PmValueType type, PmValue *value);

/* NULL if the variable is not set, or with an error if it holds junk. */
char *pm_value_text(const PmValue *value, PmValueType type, GError **error);
