/* V8's own C++ next to JavaScript: how it is entered, and what it calls on. */
#pragma once

#include "symbols/space.h"

typedef enum {
    PM_V8_GLUE_NONE,     /* it is not V8's */
    PM_V8_GLUE_FOLDED,   /* its time counts as that of the JavaScript that called it */
    PM_V8_GLUE_LANDMARK, /* it tells what V8 is doing: collecting, compiling, or a builtin */
} PmV8Glue;

/* `known` remembers the answers, by address. */
PmV8Glue pm_v8_glue_classify(PmSpace *space, GHashTable *known, guint64 address);
