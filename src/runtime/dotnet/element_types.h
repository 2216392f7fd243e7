/* The kinds of value that a field can have: ELEMENT_TYPE_* of ECMA-335. */
#pragma once

#include <glib.h>

typedef enum {
    PM_ELEMENT_BOOLEAN = 2,
    PM_ELEMENT_CHAR,
    PM_ELEMENT_I1,
    PM_ELEMENT_U1,
    PM_ELEMENT_I2,
    PM_ELEMENT_U2,
    PM_ELEMENT_I4,
    PM_ELEMENT_U4,
    PM_ELEMENT_I8,
    PM_ELEMENT_U8,
    PM_ELEMENT_R4,
    PM_ELEMENT_R8,
    PM_ELEMENT_STRING,
    PM_ELEMENT_STRUCT = 17,
    PM_ELEMENT_CLASS,
    PM_ELEMENT_ARRAY = 20,
    PM_ELEMENT_OBJECT = 28,
    PM_ELEMENT_VECTOR,
} PmElement;

static inline gboolean pm_dotnet_element_is_reference(guint element)
{
    return element == PM_ELEMENT_STRING || element == PM_ELEMENT_CLASS ||
           element == PM_ELEMENT_ARRAY || element == PM_ELEMENT_OBJECT ||
           element == PM_ELEMENT_VECTOR;
}
